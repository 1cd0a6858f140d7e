// The outputs of fuzzy clauses on a block of visits, and their vote, kept right as they change.
#pragma once

#include "kernels/shared/fuzzy_counter.hpp"
#include "kernels/shared/fuzzy_included.hpp"
#include "kernels/shared/rows.hpp"

class FuzzyOutputs {
  using Lanes = NarrowLanes;

 public:
  FuzzyOutputs(const Training& training, const Shard& shard, Worker& worker)
      : tolerance_(*training.machine.tolerance),
        n_digits_(std::bit_width(Word(tolerance_))),
        n_slack_digits_(slack_digits(training.machine.n_literals(), tolerance_)),
        polarity_(training.machine.polarity.subspan(shard.first_clause, shard.n_clauses)),
        worker_(worker),
        columns_(training.bits),
        slacks_(shard.n_clauses * n_slack_digits_),
        outputs_(shard.n_clauses * n_digits_),
        fires_(shard.n_clauses),
        vote_(std::bit_width(shard.n_clauses * tolerance_) + 1),
        firing_(ceil_div(shard.n_clauses, kWordBits)) {}

  // Moves on to the next visit.
  void start_visit(const VisitedRows& rows, std::size_t visit, const Word* active,
                   FuzzyIncluded& included) {
    lane_ = visit % Lanes::kCount;
    if (lane_ > 0) return;
    columns_.load(rows.block_from(visit));
    std::fill(vote_.begin(), vote_.end(), Lanes{});
    std::fill(fires_.begin(), fires_.end(), Lanes{});
    for (std::size_t clause = 0; clause < fires_.size(); ++clause) {
      if (!test_bit(active, clause)) continue;
      count_slack(included.list(clause), tolerance_, columns_, slack(clause));
      count_in(clause);
      worker_.report((included.size(clause) + vote_.size()) * Lanes::kWords);
    }
  }

  // After these, call `refresh`.
  void include(std::size_t clause, std::size_t literal) {
    count_one<true>(slack(clause), ~columns_[literal]);
  }
  void exclude(std::size_t clause, std::size_t literal) {
    count_one<false>(slack(clause), ~columns_[literal]);
  }

  void refresh(std::size_t clause) {
    add_to_vote(clause, -polarity_[clause]);
    count_in(clause);
  }

  std::int64_t vote() const {
    std::int64_t total = -std::int64_t{vote_.back().test(lane_)};
    for (std::size_t d = vote_.size() - 1; d-- > 0;) total = 2 * total + vote_[d].test(lane_);
    return total;
  }

  // A bit for each clause whose output is above 0.
  const Word* firing() {
    for (std::size_t first = 0; first < fires_.size(); first += kWordBits) {
      Word word = 0;
      for (std::size_t i = std::min(kWordBits, fires_.size() - first); i-- > 0;) {
        word = 2 * word + fires_[first + i].test(lane_);
      }
      firing_[first / kWordBits] = word;
    }
    return firing_.data();
  }

 private:
  std::span<Lanes> slack(std::size_t clause) {
    return {&slacks_[clause * n_slack_digits_], n_slack_digits_};
  }

  void count_in(std::size_t clause) {
    Lanes fires{};
    for (std::size_t d = 0; d < n_digits_; ++d) {
      fires = fires | (outputs_[clause * n_digits_ + d] = output_digit(slack(clause), d));
    }
    fires_[clause] = fires;
    add_to_vote(clause, polarity_[clause]);
  }

  void add_to_vote(std::size_t clause, int sign) {
    const Lanes negated = Lanes::all(sign < 0);
    const Lanes* const output = &outputs_[clause * n_digits_];
    Lanes carry = negated;
    for (std::size_t d = 0; d < vote_.size(); ++d) {
      carry = full_add(vote_[d], d < n_digits_ ? output[d] ^ negated : negated, carry);
    }
  }

  const std::int32_t tolerance_;
  const std::size_t n_digits_, n_slack_digits_;
  const std::span<const std::int8_t> polarity_;
  Worker& worker_;
  Columns<Lanes> columns_;
  std::vector<Lanes> slacks_, outputs_;  // by clause, then binary digit
  std::vector<Lanes> fires_;
  std::vector<Lanes> vote_;  // by binary digit, in two's complement
  std::vector<Word> firing_;
  std::size_t lane_ = 0;
};
