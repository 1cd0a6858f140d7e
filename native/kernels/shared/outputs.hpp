// The output of every clause on every event of a block, kept right as the clauses change.
#pragma once

#include "kernels/shared/columns.hpp"

class BlockOutputs {
 public:
  BlockOutputs(const Bits& bits, std::size_t n_clauses)
      : n_literals_(2 * bits.n_bits),
        columns_(bits),
        included_(n_clauses),
        by_clause_(n_clauses),
        by_event_(kWordBits, ceil_div(n_clauses, kLanes) * kLanes) {}

  std::size_t n_included(std::size_t clause) const { return included_[clause].size(); }

  void prefetch(std::size_t clause) const {
    __builtin_prefetch(included_[clause].data());
    __builtin_prefetch(&by_clause_[clause]);
  }

  void start_clause(std::size_t clause, const Word* included) {
    included_[clause].clear();
    append(included_[clause], included);
  }

  void start_block(std::span<const Event> events, const Word* active, Worker& worker) {
    columns_.load(events.size(), [&](std::size_t lane) -> std::size_t { return events[lane].row; });
    for (std::size_t clause = 0; clause < included_.size(); ++clause) {
      by_clause_[clause] = test_bit(active, clause) ? columns_.all_of(included_[clause]) : Lanes{};
      worker.report(kLaneWords * (included_[clause].size() + 1));
    }
  }

  // Moves on to the next event of the block, and gives a bit per clause.
  const Word* firing(std::size_t lane) {
    lane_ = lane;
    if (lane % kWordBits == 0) transpose_next_events();
    return by_event_[lane % kWordBits];
  }

  void after_including(std::size_t clause, const Word* added) {
    auto& literals = included_[clause];
    const std::size_t n_before = literals.size();
    append(literals, added);
    set(clause, columns_.all_of(std::span(literals).subspan(n_before), by_clause_[clause]));
  }

  void after_excluding(std::size_t clause, const Word* included) {
    auto& literals = included_[clause];
    std::size_t n_kept = 0;
    for (const std::int32_t literal : literals) {
      literals[n_kept] = literal;
      n_kept += test_bit(included, literal);
    }
    literals.resize(n_kept);
    set(clause, columns_.all_of(literals));
  }

 private:
  void append(std::vector<std::int32_t>& literals, const Word* mask) const {
    const std::size_t n_words = ceil_div(n_literals_, kWordBits);
    for (std::size_t first = 0; first < n_words; first += kWordBits) {
      Word occupied = 0;  // skipping empty words this way costs no mispredicted branch
      for (std::size_t i = 0; i < std::min(kWordBits, n_words - first); ++i) {
        occupied |= Word{mask[first + i] != 0} << i;
      }
      for_each_bit(occupied, first, [&](std::size_t w) {
        for_each_bit(mask[w], w * kWordBits, [&](std::size_t bit) { literals.push_back(bit); });
      });
    }
  }

  // Only 64 events are held by event at a time, since a changed output costs a write for each.
  void transpose_next_events() {
    for (std::size_t first = 0; first < by_clause_.size(); first += kLanes) {
      const std::size_t n = std::min(kLanes, by_clause_.size() - first);
      Tile tile{};
      for (std::size_t i = 0; i < n; ++i) {
        tile.set_row(i, by_clause_[first + i].word(lane_ / kWordBits));
      }
      tile.transpose();
      for (std::size_t event = 0; event < kWordBits; ++event) {
        std::memcpy(by_event_[event] + first / kWordBits, &tile.bits[event], sizeof(Lanes));
      }
    }
  }

  void set(std::size_t clause, const Lanes& output) {
    const Word before = by_clause_[clause].word(lane_ / kWordBits);
    by_clause_[clause] = output;
    const Word changed = before ^ by_clause_[clause].word(lane_ / kWordBits);
    for_each_bit(changed & ~Word{1} << lane_ % kWordBits, 0,
                 [&](std::size_t event) { flip_bit(by_event_[event], clause); });
  }

  std::size_t n_literals_;
  Columns columns_;
  std::vector<std::vector<std::int32_t>> included_;
  std::vector<Lanes> by_clause_;
  BitRows by_event_;
  std::size_t lane_ = 0;
};
