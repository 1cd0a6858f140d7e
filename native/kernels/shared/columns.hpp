// A block of rows turned on its side, so that one AND tests a literal on all of them.
#pragma once

#include "kernels/shared/lanes.hpp"

// Literals are read in runs of this many, as fixed runs have fewer branches to mispredict.
constexpr std::size_t kRun = 8;

template <class Lanes>
class Columns {
 public:
  // Two more literals follow the negated ones: one that is always true, and one that never is.
  explicit Columns(const Bits& bits) : bits_(bits), columns_(2 * bits.n_bits + 2) {
    std::fill(columns_.begin() + bits.n_bits, columns_.end() - 1, ~Lanes{});
  }

  std::size_t never() const { return columns_.size() - 1; }

  const Lanes& operator[](std::size_t literal) const { return columns_[literal]; }

  // The lanes on which all the literals are true.
  Lanes all_of(std::span<const std::int32_t> literals) const {
    return all_in_runs(literals.size(), [&](std::size_t i) -> std::size_t {
      return literals[std::min(i, literals.size() - 1)];
    });
  }

  // The same for literals that are cut by `mask`, and padded to whole runs.
  Lanes all_of(std::span<const std::uint32_t> literals, std::uint32_t mask) const {
    return all_in_runs(literals.size(), [&](std::size_t i) { return literals.data()[i] & mask; });
  }

  // Lane i becomes row `rows[i]`. Lanes past the last hold no row and must be ignored.
  void load(std::span<const std::size_t> rows) {
    bits_.ones ? load_sparse(rows) : load_packed(rows);
  }

 private:
  static constexpr std::size_t kPrefetchWords = 32;

  template <class LiteralAt>
  Lanes all_in_runs(std::size_t n, const LiteralAt literal_at) const {
    constexpr std::size_t kRunsBetweenTests = 8;
    Lanes lanes = ~Lanes{};
    for (std::size_t i = 0; i < n && lanes.has_any();) {
      for (const std::size_t end = std::min(n, i + kRunsBetweenTests * kRun); i < end; i += kRun) {
        for (std::size_t k = 0; k < kRun; ++k) lanes = lanes & columns_[literal_at(i + k)];
      }
    }
    return lanes;
  }

  void load_packed(std::span<const std::size_t> rows) {
    const std::size_t row_words = bits_.row_words(), n_bits = bits_.n_bits;
    const Word* const ones = bits_.true_words.data();
    for (std::size_t w = 0; w < std::min<std::size_t>(row_words + 7, kPrefetchWords); w += 8) {
      for (const std::size_t row : rows)
        prefetch_line(ones + row * row_words + std::min(w, row_words - 1));
    }
    for (std::size_t w = 0; w < row_words; ++w) {
      const std::size_t n = std::min(kWordBits, n_bits - w * kWordBits);
      Lanes* const plain = &columns_[w * kWordBits];
      Lanes* const negated = plain + n_bits;
      transpose_words(ones + w, rows);
      for (std::size_t b = 0; b < n; ++b) negated[b] = ~(plain[b] = tile_.bits[b]);
      if (bits_.unknown_words.empty()) continue;
      transpose_words(&bits_.unknown_words[w], rows);
      for (std::size_t b = 0; b < n; ++b) negated[b] = negated[b] & ~tile_.bits[b];
    }
  }

  void transpose_words(const Word* words, std::span<const std::size_t> rows) {
    const std::size_t row_words = bits_.row_words();
    for (std::size_t first = 0; first < rows.size(); first += kWordBits) {
      const std::size_t n = std::min(kWordBits, rows.size() - first);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < n; ++i) {
        tile_.bits[i].set_word(first / kWordBits, words[rows[first + i] * row_words]);
      }
    }
    tile_.transpose();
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
  Tile<Lanes> tile_{};
};
