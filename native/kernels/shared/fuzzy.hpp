// Feedback to fuzzy clauses.
#pragma once

#include "kernels/shared/automata.hpp"
#include "kernels/shared/fuzzy_outputs.hpp"
#include "kernels/shared/weights.hpp"

class FuzzyClauses {
 public:
  FuzzyClauses(const Training& training, const Shard& shard, Worker& worker)
      : machine_(training.machine),
        worker_(worker),
        first_clause_(shard.first_clause),
        n_bits_(training.bits.n_bits),
        n_forgotten_((1 + machine_.negations) *
                     std::lrint(n_bits_ / training.learning.specificity)),
        budget_(training.learning.max_literals.value_or(~std::size_t{0})),
        automata_(machine_, shard.n_clauses),
        outputs_(n_bits_, *machine_.matching.tolerance, shard.n_clauses),
        reader_(training.bits),
        literals_(machine_),
        included_(shard.n_clauses, machine_.n_literals()),
        n_included_(shard.n_clauses) {}

  // Tells whether the clause includes anything.
  bool read(std::size_t clause, std::span<const std::uint8_t> states) {
    automata_.read(clause, states.data());
    for (std::size_t w = 0; w < included_.row_words(); ++w) {
      for_each_bit(included_[clause][w], w * kWordBits,
                   [&](std::size_t literal) { flip(clause, literal, -1); });
    }
    for_each_included(states, machine_.boundary,
                      [&](std::size_t literal) { flip(clause, literal, +1); });
    return n_included_[clause] > 0;
  }

  void write(std::size_t clause, std::span<std::uint8_t> states) {
    automata_.write(clause, states.data());
  }

  void start_bank(stream::Key bank_key, const Word* active) {
    coins_key_ = stream::derive(bank_key, stream::kCoins);
    active_ = active;
  }

  const Word* look(const VisitedRows& rows, std::size_t visit, std::size_t) {
    worker_.report(n_included_.size() * included_.row_words());
    reader_.prefetch(rows.soon_after(visit));
    row_ = reader_(rows[visit]);
    return outputs_.look(row_, active_);
  }

  std::int64_t vote(const Weights& weights) const { return weights.vote(outputs_.outputs()); }

  void start_event(std::size_t event) {
    event_key_ = stream::derive(coins_key_, event);
    has_literals_ = false;
  }

  void prefetch(std::size_t) const {}

  // Type I for a clause that fires. Its false literals stay included.
  bool recognize(std::size_t clause) {
    const Word may_grow = n_included_[clause] < budget_ ? kAllOnes : 0;
    step(clause, [&](std::size_t w) {
      return Automata::Moves{literals_.true_at(w) & may_grow, false_and_excluded(clause, w)};
    });
    return true;
  }

  // Type I for clauses that do not fire. Draws alternate between plain and negated literals.
  void forget(std::span<const std::uint32_t> clauses) {
    for (const std::size_t clause : clauses) {
      const stream::Key key = stream::derive(event_key_, first_clause_ + clause);
      for (std::size_t i = 0; i < n_forgotten_; ++i) {
        const std::size_t literal =
            stream::below(n_bits_, key, i) + (i & machine_.negations) * n_bits_;
        if (automata_.lower(clause, literal)) flip(clause, literal, -1);
      }
    }
  }

  // Type II.
  void reject(std::size_t clause) {
    step(clause, [&](std::size_t w) { return Automata::Moves{false_and_excluded(clause, w), {}}; });
  }

 private:
  Vector false_and_excluded(std::size_t clause, std::size_t w) const {
    return literals_.false_at(w) & ~load(included_[clause] + w);
  }

  template <class MovesAt>
  void step(std::size_t clause, const MovesAt moves_at) {
    if (!has_literals_) literals_.read(row_);
    has_literals_ = true;
    if (!automata_.step(clause, moves_at)) return;
    automata_.for_each_risen([&](std::size_t literal) { flip(clause, literal, +1); });
  }

  void flip(std::size_t clause, std::size_t literal, int change) {
    flip_bit(included_[clause], literal);
    outputs_.flip(clause, literal);
    n_included_[clause] += change;
  }

  const Machine machine_;
  Worker& worker_;
  const std::size_t first_clause_, n_bits_, n_forgotten_, budget_;
  Automata automata_;
  FuzzyOutputs outputs_;
  RowReader reader_;
  Literals literals_;
  BitRows included_;
  std::vector<std::size_t> n_included_;
  const Word* active_ = nullptr;
  Row row_{};
  bool has_literals_ = false;
  stream::Key coins_key_ = 0, event_key_ = 0;
};
