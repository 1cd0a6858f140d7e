// Packs a matrix of 0 and 1, of any type, and checks in the same pass that it holds nothing else.
#pragma once

#include "kernels/shared/lanes.hpp"
#include "kernels/shared/strings.hpp"

// `Cell` is the unsigned integer of the values' size, so a float is known by its bit pattern.
template <class Cell>
class Packer {
 public:
  explicit Packer(const Unpacked& matrix)
      : matrix_(matrix),
        one_(matrix.one),
        ahead_(matrix.by_column ? 2 * matrix.bytes.size() / matrix.n_bits : kPrefetchBytes) {}

  bool pack(const Grid<Word>& rows, Worker& worker) {
    for (std::size_t first = 0; first < rows.n_rows && !has_others(); first += kWideBlock) {
      const std::size_t n_rows = std::min(kWideBlock, rows.n_rows - first);
      matrix_.by_column ? pack_columns(rows, first, n_rows) : pack_rows(rows, first, n_rows);
      worker.report(n_rows * matrix_.n_bits);
    }
    return !has_others();
  }

 private:
  bool has_others() const {
    return std::ranges::any_of(others_, [](Cell cell) { return cell != 0; });
  }

  // Calls put(w, word) along the `n` cells from `first`.
  template <class Put>
  [[gnu::always_inline]] void pack_run(std::size_t first, std::size_t n, Put&& put) {
    const char* const bytes = reinterpret_cast<const char*>(matrix_.bytes.data());
    for (std::size_t i = 0; i < n; i += kWordBits) {
      const std::size_t at = (first + i) * sizeof(Cell), n_left = matrix_.bytes.size() - at;
      for (std::size_t line = 0; line < sizeof(Cell); ++line)
        prefetch_line(bytes + at + std::min(n_left, ahead_ + 64 * line));
      // Cells past the run belong to the matrix too, so they may as well be read and checked.
      if (n_left >= kWordBits * sizeof(Cell)) {
        put(i / kWordBits, pack_word(bytes + at) & first_bits(n - i, 0));
      } else {
        char last[kWordBits * sizeof(Cell)] = {};
        std::memcpy(last, bytes + at, n_left);
        put(i / kWordBits, pack_word(last) & first_bits(n - i, 0));
      }
    }
  }

  [[gnu::always_inline]] Word pack_word(const char* bytes) {
    typedef Cell Cells __attribute__((vector_size(kVectorBytes)));
    Cells others = Cells(load(others_));
    Word word = 0;
    Vector spread{}, places;  // for cells of a word each
    for (std::size_t w = 0; w < kVectorWords; ++w) places[w] = Word{1} << w;
    for (std::size_t i = 0; i < kWordBits; i += kCells) {
      const Cells cells = Cells(load(bytes + i * sizeof(Cell))), ones = Cells(cells == one_);
      others |= cells & ~ones;
      if constexpr (sizeof(Cell) == 1) word |= mask_bits(Bytes(ones)) << i;
      if constexpr (sizeof(Cell) == 2) word |= every_other_bit(mask_bits(Bytes(ones))) << i;
      if constexpr (sizeof(Cell) == 4) word |= Word{mask_bits(Int32s(ones))} << i;
      if constexpr (sizeof(Cell) == 8) spread |= Vector(ones) & places << i;
    }
    store(others_, Vector(others));  // as the type that it is loaded as, to stay in a register
    for (std::size_t w = 0; w < kVectorWords; ++w) word |= spread[w];
    return word;
  }

  static Word every_other_bit(Word bits) {
    bits &= 0x5555555555555555;
    bits = (bits | bits >> 1) & 0x3333333333333333;
    bits = (bits | bits >> 2) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits >> 4) & 0x00FF00FF00FF00FF;
    bits = (bits | bits >> 8) & 0x0000FFFF0000FFFF;
    return kVectorBytes > 32 ? (bits | bits >> 16) & 0xFFFFFFFF : bits;
  }

  void pack_rows(const Grid<Word>& rows, std::size_t first, std::size_t n_rows) {
    for (std::size_t row = first; row < first + n_rows; ++row) {
      Word* const words = rows[row].data();
      pack_run(row * matrix_.n_bits, matrix_.n_bits,
               [=](std::size_t w, Word word) { words[w] = word; });
    }
  }

  void pack_columns(const Grid<Word>& rows, std::size_t first, std::size_t n_rows) {
    for (std::size_t w = 0; w < rows.width; ++w) {
      Tile<WideLanes> tile{};
      for (std::size_t b = 0; b < std::min(kWordBits, matrix_.n_bits - w * kWordBits); ++b) {
        pack_run((w * kWordBits + b) * rows.n_rows + first, n_rows,
                 [&](std::size_t i, Word word) { tile.bits[b].set_word(i, word); });
      }
      tile.transpose();
      for (std::size_t lane = 0; lane < n_rows; ++lane) rows[first + lane][w] = tile.row(lane);
    }
  }

  static constexpr std::size_t kCells = kVectorBytes / sizeof(Cell), kPrefetchBytes = 2048;

  const Unpacked matrix_;
  const Cell one_;
  const std::size_t ahead_;  // how far to prefetch
  Cell others_[kCells] = {};
};

inline bool pack(const Unpacked& matrix, const Grid<Word>& rows, Worker& worker) {
  if (matrix.cell_bytes == 1) return Packer<std::uint8_t>(matrix).pack(rows, worker);
  if (matrix.cell_bytes == 2) return Packer<std::uint16_t>(matrix).pack(rows, worker);
  if (matrix.cell_bytes == 4) return Packer<std::uint32_t>(matrix).pack(rows, worker);
  return Packer<std::uint64_t>(matrix).pack(rows, worker);
}
