// The outputs of convolutional clauses in training, and the patch that each learns from.
#pragma once

#include "kernels/shared/included.hpp"
#include "kernels/shared/patch_clauses.hpp"
#include "kernels/shared/rows.hpp"

class PatchOutputs {
 public:
  PatchOutputs(const Training& training, const Included& included, std::size_t n_clauses,
               Worker& worker)
      : included_(included),
        worker_(worker),
        n_clauses_(n_clauses),
        clauses_(*training.machine.matching.patches, n_clauses),
        reader_(training.bits),
        literals_(training.machine),
        firing_(ceil_div(n_clauses, kWordBits)),
        patch_(ceil_div(training.machine.matching.patches->n_bits(), kWordBits) + 1) {}

  void start_bank(stream::Key bank_key, const Word* active) {
    patch_key_ = stream::derive(bank_key, stream::kPatch);
    active_ = active;
    for (std::size_t clause = 0; clause < n_clauses_; ++clause) refresh(clause);
  }

  const Word* look(const VisitedRows& rows, std::size_t visit, std::size_t event) {
    visit_key_ = stream::derive(patch_key_, event);
    reader_.prefetch(rows.soon_after(visit));
    clauses_.look(reader_(rows[visit]).ones, active_, firing_.data(), worker_);
    return firing_.data();
  }

  // `number` is the clause's place in its bank.
  const Literals& literals_for(std::size_t clause, std::size_t number) {
    const auto choose = [&](std::size_t n) { return stream::below(n, visit_key_, number); };
    clauses_.write_match(clause, choose, patch_.data());
    literals_.read({patch_.data(), nullptr});
    return literals_;
  }

  void refresh(std::size_t clause) { clauses_.set(clause, included_[clause]); }

 private:
  const Included& included_;
  Worker& worker_;
  const std::size_t n_clauses_;
  PatchClauses clauses_;
  RowReader reader_;
  Literals literals_;
  std::vector<Word> firing_, patch_;
  const Word* active_ = nullptr;
  stream::Key patch_key_ = 0, visit_key_ = 0;
};
