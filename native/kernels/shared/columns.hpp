// A block of rows turned on its side, so that one AND tests a literal on all of them.
#pragma once

#include "kernels/shared/lanes.hpp"

class Columns {
 public:
  explicit Columns(const Bits& bits) : bits_(bits), columns_(2 * bits.n_bits) {
    if (bits.ones) std::fill(columns_.begin() + bits.n_bits, columns_.end(), ~Lanes{});
  }

  const Lanes& operator[](std::size_t literal) const { return columns_[literal]; }

  // The lanes on which all the literals are true.
  template <class Literal>
  Lanes all_of(std::span<const Literal> literals) const {
    constexpr std::size_t kRun = 16;  // fixed runs have fewer branches to mispredict
    Lanes lanes = ~Lanes{};
    for (std::size_t i = 0; i < literals.size() && any(lanes); i += kRun) {
      for (std::size_t k = 0; k < kRun; ++k) {
        lanes = lanes & columns_[literals[std::min(i + k, literals.size() - 1)]];
      }
    }
    return lanes;
  }

  // Lane i becomes row `row_at(i)`. Lanes from `n_rows` on hold no row and must be ignored.
  template <class RowAt>
  void load(std::size_t n_rows, RowAt&& row_at) {
    std::size_t rows[kLanes];
    for (std::size_t i = 0; i < n_rows; ++i) rows[i] = row_at(i);
    bits_.ones ? load_sparse({rows, n_rows}) : load_packed({rows, n_rows});
  }

 private:
  void load_packed(std::span<const std::size_t> rows) {
    const std::size_t row_words = bits_.row_words();
    for (std::size_t w = 0; w < row_words; ++w) {
      const std::size_t n_bits = std::min(kWordBits, bits_.n_bits - w * kWordBits);
      Lanes* plain = &columns_[w * kWordBits];
      Lanes* negated = plain + bits_.n_bits;
      const auto gather = [&](const Word* words) {
        for (std::size_t i = 0; i < rows.size(); ++i) tile_.set_row(i, words[rows[i] * row_words]);
        tile_.transpose();
      };
      gather(&bits_.true_words[w]);
      for (std::size_t b = 0; b < n_bits; ++b) {
        plain[b] = tile_.bits[b];
        negated[b] = ~tile_.bits[b];
      }
      if (bits_.unknown_words.empty()) continue;
      gather(&bits_.unknown_words[w]);
      for (std::size_t b = 0; b < n_bits; ++b) negated[b] = negated[b] & ~tile_.bits[b];
    }
  }

  // Touches only the columns in which this block or the one before has a true bit.
  void load_sparse(std::span<const std::size_t> rows) {
    for (const std::size_t bit : touched_) {
      columns_[bit] = Lanes{};
      columns_[bits_.n_bits + bit] = ~Lanes{};
    }
    touched_.clear();
    for (std::size_t lane = 0; lane < rows.size(); ++lane) {
      const std::size_t w = lane / kWordBits;
      for (const std::int32_t bit : (*bits_.ones)[rows[lane]]) {
        const Word word = columns_[bit].word(w) | Word{1} << lane % kWordBits;
        columns_[bit].set_word(w, word);
        columns_[bits_.n_bits + bit].set_word(w, ~word);
        touched_.push_back(bit);
      }
    }
  }

  const Bits& bits_;
  std::vector<Lanes> columns_;
  std::vector<std::int32_t> touched_;
  Tile tile_{};
};
