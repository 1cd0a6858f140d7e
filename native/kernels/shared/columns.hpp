// A block of rows turned on its side, so that one AND tests a literal on all of them.
#pragma once

#include "kernels/shared/lanes.hpp"

class Columns {
 public:
  explicit Columns(const Bits& bits) : bits_(bits), columns_(2 * bits.n_bits) {}

  // Those of the lanes on which all the literals are true.
  Lanes all_of(std::span<const std::int32_t> literals, Lanes lanes = ~Lanes{}) const {
    constexpr std::size_t kRun = 8;  // fixed runs have fewer branches to mispredict
    for (std::size_t i = 0; i < literals.size(); i += kRun) {
      for (std::size_t k = 0; k < kRun; ++k) {
        lanes = lanes & columns_[literals[std::min(i + k, literals.size() - 1)]];
      }
      if (!any(lanes)) break;
    }
    return lanes;
  }

  // Lane i becomes row `row_at(i)`. Lanes from `n_rows` on hold no row and must be ignored.
  template <class RowAt>
  void load(std::size_t n_rows, RowAt&& row_at) {
    const std::size_t row_words = bits_.row_words();
    for (std::size_t w = 0; w < row_words; ++w) {
      const std::size_t n_bits = std::min(kWordBits, bits_.n_bits - w * kWordBits);
      Lanes* plain = &columns_[w * kWordBits];
      Lanes* negated = plain + bits_.n_bits;
      const auto gather = [&](std::span<const Word> words) {
        for (std::size_t i = 0; i < n_rows; ++i) tile_.set_row(i, words[row_at(i) * row_words + w]);
        tile_.transpose();
      };
      gather(bits_.true_words);
      for (std::size_t b = 0; b < n_bits; ++b) {
        plain[b] = tile_.bits[b];
        negated[b] = ~tile_.bits[b];
      }
      if (bits_.unknown_words.empty()) continue;
      gather(bits_.unknown_words);
      for (std::size_t b = 0; b < n_bits; ++b) negated[b] = negated[b] & ~tile_.bits[b];
    }
  }

 private:
  const Bits& bits_;
  std::vector<Lanes> columns_;
  Tile tile_{};
};
