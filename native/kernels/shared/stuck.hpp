// Faulty automata, which never move. Their bit planes move like any others, but are never believed.
#pragma once

#include "kernels/shared/strings.hpp"

class Stuck {
 public:
  Stuck(const Machine& machine, std::size_t n_clauses)
      : n_words_(padded_words(2 * machine.n_literals() + 1)),  // up to a list's blanks
        masks_(machine.stuck.empty() ? 0 : n_clauses * n_words_) {}

  bool exist() const { return !masks_.empty(); }

  // A bit per literal, if any exist.
  const Word* operator[](std::size_t clause) const { return &masks_[clause * n_words_]; }

  bool holds(std::size_t clause, std::size_t literal) const {
    return exist() && test_bit((*this)[clause], literal);
  }

  void read(std::size_t clause, std::span<const bool> stuck) {
    if (!exist()) return;
    Word* const mask = &masks_[clause * n_words_];
    std::fill_n(mask, n_words_, 0);
    for (std::size_t i = 0; i < stuck.size(); ++i)
      mask[i / kWordBits] |= Word{stuck[i]} << i % kWordBits;
  }

 private:
  std::size_t n_words_;
  std::vector<Word> masks_;
};
