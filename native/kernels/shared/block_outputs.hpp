// The output of every clause on a block of visits, kept right as the clauses change.
#pragma once

#include "kernels/shared/columns.hpp"
#include "kernels/shared/included.hpp"
#include "kernels/shared/rows.hpp"

class BlockOutputs {
 public:
  BlockOutputs(const Training& training, const Included& included, std::size_t n_clauses,
               Worker& worker)
      : included_(included),
        worker_(worker),
        columns_(training.bits),
        reader_(training.bits),
        literals_(training.machine),
        by_clause_(n_clauses),
        by_visit_(kWordBits, ceil_div(n_clauses, kLanes) * kLanes) {}

  void start_bank(stream::Key, const Word* active) { active_ = active; }

  // Moves on to the next visit, and gives a bit per clause.
  const Word* look(const VisitedRows& rows, std::size_t visit, std::size_t) {
    lane_ = visit % kLanes;
    row_ = rows[visit];
    has_literals_ = false;
    if (lane_ == 0) start_block(rows, visit);
    if (lane_ % kWordBits == 0) transpose_next_visits();
    return by_visit_[lane_ % kWordBits];
  }

  const Literals& literals_for(std::size_t, std::size_t) {
    if (!has_literals_) literals_.read(reader_(row_));
    has_literals_ = true;
    return literals_;
  }

  void refresh(std::size_t clause) {
    const Word before = by_clause_[clause].word(lane_ / kWordBits);
    by_clause_[clause] = columns_.all_of(included_[clause]);
    const Word changed = before ^ by_clause_[clause].word(lane_ / kWordBits);
    for_each_bit(changed & ~Word{1} << lane_ % kWordBits, 0,
                 [&](std::size_t visit) { flip_bit(by_visit_[visit], clause); });
  }

 private:
  void start_block(const VisitedRows& rows, std::size_t first) {
    columns_.load(std::min(kLanes, rows.size() - first),
                  [&](std::size_t lane) { return rows[first + lane]; });
    for (std::size_t clause = 0; clause < by_clause_.size(); ++clause) {
      by_clause_[clause] = test_bit(active_, clause) ? columns_.all_of(included_[clause]) : Lanes{};
      worker_.report(kLaneWords * (included_[clause].size() + 1));
    }
  }

  // Only 64 visits are held by visit at a time, since a changed output costs a write for each.
  void transpose_next_visits() {
    for (std::size_t first = 0; first < by_clause_.size(); first += kLanes) {
      const std::size_t n = std::min(kLanes, by_clause_.size() - first);
      Tile tile{};
      for (std::size_t i = 0; i < n; ++i) {
        tile.set_row(i, by_clause_[first + i].word(lane_ / kWordBits));
      }
      tile.transpose();
      for (std::size_t visit = 0; visit < kWordBits; ++visit) {
        std::memcpy(by_visit_[visit] + first / kWordBits, &tile.bits[visit], sizeof(Lanes));
      }
    }
  }

  const Included& included_;
  Worker& worker_;
  const Word* active_ = nullptr;
  Columns columns_;
  RowReader reader_;
  Literals literals_;
  std::vector<Lanes> by_clause_;
  BitRows by_visit_;
  std::size_t lane_ = 0, row_ = 0;
  bool has_literals_ = false;
};
