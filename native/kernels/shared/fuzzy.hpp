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
        n_forgotten_((1 + machine_.negations) * std::lrint(n_bits_ / training.parameters.s)),
        budget_(training.parameters.max_literals.value_or(~std::size_t{0})),
        automata_(machine_, shard.n_clauses),
        outputs_(training, shard, worker),
        reader_(training.bits),
        literals_(machine_),
        included_(shard.n_clauses, machine_.n_literals()) {}

  // Tells whether the clause includes anything.
  bool read(std::size_t clause, const ClauseArrays& arrays) {
    automata_.read(clause, arrays);
    included_.clear(clause);
    for_each_included(arrays.states, machine_.boundary,
                      [&](std::size_t literal) { included_.add(clause, literal); });
    return included_.size(clause) > 0;
  }

  void write(std::size_t clause, std::span<std::uint8_t> states) {
    automata_.write(clause, states.data());
  }

  void start_bank(stream::Key bank_key, const Word* active) {
    coins_key_ = stream::derive(bank_key, stream::kCoins);
    active_ = active;
  }

  void start_visit(const VisitedRows& rows, std::size_t visit, std::size_t) {
    row_ = rows[visit];
    outputs_.start_visit(rows, visit, active_, included_);
  }

  const Word* firing() { return outputs_.firing(); }

  std::int64_t vote(const Weights&) const { return outputs_.vote(); }

  void start_event(std::size_t event) {
    event_key_ = stream::derive(coins_key_, event);
    has_literals_ = false;
  }

  void prefetch(std::size_t) const {}

  // Type I for a clause that fires. Its false literals stay included.
  bool recognize(std::size_t clause) {
    const Word may_grow = included_.size(clause) < budget_ ? kAllOnes : 0;
    step(clause, [&](std::size_t w) {
      return Automata::Moves{literals_.true_at(w) & may_grow, false_and_excluded(clause, w)};
    });
    return true;
  }

  // Type I for clauses that do not fire. Draws alternate between plain and negated literals.
  void forget(std::span<const std::uint32_t> clauses) {
    for (const std::size_t clause : clauses) {
      const stream::Key key = stream::derive(event_key_, first_clause_ + clause);
      const std::size_t n_before = included_.size(clause);
      for (std::size_t i = 0; i < n_forgotten_; ++i) {
        const std::size_t literal =
            stream::below(n_bits_, key, i) + (i & machine_.negations) * n_bits_;
        if (!automata_.lower(clause, literal, test_bit(included_.mask(clause), literal))) continue;
        included_.remove(clause, literal);
        outputs_.exclude(clause, literal);
      }
      if (included_.size(clause) < n_before) outputs_.refresh(clause);
      worker_.report(n_forgotten_);
    }
  }

  // Type II.
  void reject(std::size_t clause) {
    step(clause, [&](std::size_t w) { return Automata::Moves{false_and_excluded(clause, w), {}}; });
  }

 private:
  Vector false_and_excluded(std::size_t clause, std::size_t w) const {
    return literals_.false_at(w) & ~load(included_.mask(clause) + w);
  }

  template <class MovesAt>
  void step(std::size_t clause, const MovesAt moves_at) {
    if (!has_literals_) literals_.read(reader_(row_));
    has_literals_ = true;
    if (!automata_.step(clause, moves_at)) return;
    for_each_bit(automata_.risen(), [&](std::size_t literal) {
      included_.add(clause, literal);
      outputs_.include(clause, literal);
    });
    outputs_.refresh(clause);
  }

  const Machine machine_;
  Worker& worker_;
  const std::size_t first_clause_, n_bits_, n_forgotten_, budget_;
  Automata automata_;
  FuzzyOutputs outputs_;
  RowReader reader_;
  Literals literals_;
  FuzzyIncluded included_;
  const Word* active_ = nullptr;
  std::size_t row_ = 0;
  bool has_literals_ = false;
  stream::Key coins_key_ = 0, event_key_ = 0;
};
