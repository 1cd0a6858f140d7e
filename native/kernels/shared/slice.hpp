// The outputs of all clauses on 32 visits: written by clause, and read by visit.
#pragma once

#include "kernels/shared/lanes.hpp"

class Slice {
 public:
  explicit Slice(std::size_t n_clauses)
      : firing_(ceil_div(n_clauses, kWordBits)), by_clause_(firing_.size() * kWordBits) {}

  std::uint32_t& operator[](std::size_t clause) { return by_clause_[clause]; }

  // A bit for each of the active clauses that fires. Later writes do not change the result.
  const Word* firing(std::size_t lane, const Word* active) {
    const std::uint32_t* outputs = by_clause_.data();
    for (Word& word : firing_) {
      Word fires = 0;
      for (std::size_t i = 0; i < kWordBits; i += kVectorInts, outputs += kVectorInts) {
        fires |= Word{mask_bits(Int32s(Uint32s(load(outputs)) << (kSliceLanes - 1 - lane)))} << i;
      }
      word = fires & *active++;
    }
    return firing_.data();
  }

 private:
  std::vector<Word> firing_;
  std::vector<std::uint32_t> by_clause_;
};
