// The output of every clause on a block of visits, kept right as the clauses change.
#pragma once

#include "kernels/shared/included.hpp"
#include "kernels/shared/rows.hpp"
#include "kernels/shared/slice.hpp"

class RowOutputs {
  using Lanes = NarrowLanes;

 public:
  RowOutputs(const Training& training, const Included& included, std::size_t n_clauses,
             Worker& worker)
      : included_(included),
        worker_(worker),
        columns_(training.bits),
        reader_(training.bits),
        literals_(training.machine),
        by_clause_(n_clauses),
        slice_(n_clauses) {}

  void start_bank(stream::Key, const Word* active) { active_ = active; }

  // Moves on to the next visit, and gives a bit per clause.
  const Word* start_visit(const VisitedRows& rows, std::size_t visit, std::size_t) {
    lane_ = visit % Lanes::kCount;
    row_ = rows[visit];
    has_literals_ = false;
    if (lane_ == 0) start_block(rows, visit);
    if (lane_ % kSliceLanes == 0) {
      for (std::size_t clause = 0; clause < by_clause_.size(); ++clause) cut_slice(clause);
    }
    return slice_.firing(lane_ % kSliceLanes, active_);
  }

  const Literals& literals_for(std::size_t, std::size_t) {
    if (!has_literals_) literals_.read(reader_(row_));
    has_literals_ = true;
    return literals_;
  }

  void refresh(std::size_t clause) {
    evaluate(clause);
    cut_slice(clause);
  }

 private:
  void evaluate(std::size_t clause) {
    by_clause_[clause] = columns_.all_of(included_[clause], Included::kLiteralMask);
  }

  void cut_slice(std::size_t clause) {
    slice_[clause] = by_clause_[clause].slice(lane_ / kSliceLanes);
  }

  void start_block(const VisitedRows& rows, std::size_t first) {
    columns_.load(rows.block_from(first));
    for (std::size_t clause = 0; clause < by_clause_.size(); ++clause) {
      if (test_bit(active_, clause)) evaluate(clause);
      worker_.report(Lanes::kWords * (included_[clause].size() + 1));
    }
  }

  const Included& included_;
  Worker& worker_;
  const Word* active_ = nullptr;
  Columns<Lanes> columns_;
  RowReader reader_;
  Literals literals_;
  std::vector<Lanes> by_clause_;
  Slice slice_;
  std::size_t lane_ = 0, row_ = 0;
  bool has_literals_ = false;
};
