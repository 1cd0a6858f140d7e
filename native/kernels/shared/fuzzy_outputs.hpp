// The outputs of fuzzy clauses on one row. Such clauses are long and change often, so they are
// kept as masks, several clauses to a vector, and counted afresh on every row.
#pragma once

#include "kernels/shared/rows.hpp"

class FuzzyOutputs {
 public:
  FuzzyOutputs(std::size_t n_bits, std::int32_t tolerance, std::size_t n_clauses)
      : n_bits_(n_bits),
        n_words_(ceil_div(n_bits, kWordBits)),
        tolerance_(tolerance),
        masks_(ceil_div(n_clauses, kVectorWords) * n_words_),
        outputs_(ceil_div(n_clauses, kVectorWords) * kVectorWords),
        firing_(ceil_div(n_clauses, kWordBits)) {}

  const std::int32_t* outputs() const { return outputs_.data(); }

  void flip(std::size_t clause, std::size_t literal) {
    const bool negated = literal >= n_bits_;
    const std::size_t bit = literal - negated * n_bits_;
    Masks& masks = masks_[clause / kVectorWords * n_words_ + bit / kWordBits];
    masks.halves[negated][clause % kVectorWords] ^= Word{1} << bit % kWordBits;
  }

  // Gives a bit for each of the active clauses whose output is above 0.
  const Word* look(const Row& row, const Word* active) {
    std::fill(firing_.begin(), firing_.end(), 0);
    for (std::size_t first = 0; first < outputs_.size(); first += kVectorWords) {
      const Vector failed = count_failed(&masks_[first / kVectorWords * n_words_], row);
      for (std::size_t i = 0; i < kVectorWords; ++i) {
        const std::size_t clause = first + i;
        const bool fires = (failed[i] < tolerance_) & test_bit(active, clause);
        outputs_[clause] = (tolerance_ - failed[i]) * fires;
        firing_[clause / kWordBits] |= Word{fires} << clause % kWordBits;
      }
    }
    return firing_.data();
  }

 private:
  struct alignas(2 * kVectorBytes) Masks {
    Vector halves[2];  // the plain literals that are included, and the negated ones
  };

  // The bits set in mask_at(0) up to mask_at(n_words_), for each clause.
  template <class MaskAt>
  Vector count(const MaskAt mask_at) const {
    constexpr std::size_t kWordsPerByteSum = 255 / 8;
    Vector total{};
    for (std::size_t first = 0; first < n_words_; first += kWordsPerByteSum) {
      Bytes counts{};
      for (std::size_t w = first; w < std::min(first + kWordsPerByteSum, n_words_); ++w) {
        counts += count_in_bytes(mask_at(w));
      }
      total += add_up_bytes(counts);
    }
    return total;
  }

  // One of a bit's literals is false. On an unknown bit both are, and the second is counted apart.
  Vector count_failed(const Masks* masks, const Row& row) const {
    const Vector failed = count([&](std::size_t w) {
      const Vector ones = broadcast(row.ones[w]);
      return (masks[w].halves[0] & ~ones) | (masks[w].halves[1] & ones);
    });
    if (!row.unknown) return failed;
    return failed + count([&](std::size_t w) {
             return masks[w].halves[1] & (row.unknown[w] & ~row.ones[w]);
           });
  }

  const std::size_t n_bits_, n_words_;
  const Word tolerance_;
  std::vector<Masks> masks_;  // by group of clauses, then word
  std::vector<std::int32_t> outputs_;
  std::vector<Word> firing_;
};
