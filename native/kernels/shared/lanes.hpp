// A bit for each row of a block, and the transposition between rows and lanes.
#pragma once

constexpr std::size_t kSliceLanes = 32;

template <std::size_t kSize>
struct alignas(std::min<std::size_t>(kSize / 8, 64)) LanesOf {
  static constexpr std::size_t kCount = kSize, kWords = kSize / kWordBits;
  static constexpr std::size_t kVectors = ceil_div(kSize, kVectorBits);

  // A Vector, or a shorter one if the block would not fill it.
  typedef Word Part __attribute__((vector_size(kSize / kVectors / 8)));

  Part parts[kVectors];

  static LanesOf all(bool value) {
    LanesOf result;
    for (Part& part : result.parts) part = Part{} - Word{value};
    return result;
  }

  Word word(std::size_t i) const { return piece<Word>(i); }
  void set_word(std::size_t i, Word word) { set_piece(i, word); }

  std::uint32_t slice(std::size_t i) const { return piece<std::uint32_t>(i); }

  bool test(std::size_t lane) const { return word(lane / kWordBits) >> lane % kWordBits & 1; }

  bool has_any() const {
    Part merged{};
    for (const Part& part : parts) merged |= part;
    Vector whole{};
    std::memcpy(&whole, &merged, sizeof merged);
    return any(whole);
  }

  LanesOf operator&(const LanesOf& other) const {
    LanesOf result;
    for (std::size_t i = 0; i < kVectors; ++i) result.parts[i] = parts[i] & other.parts[i];
    return result;
  }

  LanesOf operator|(const LanesOf& other) const {
    LanesOf result;
    for (std::size_t i = 0; i < kVectors; ++i) result.parts[i] = parts[i] | other.parts[i];
    return result;
  }

  LanesOf operator^(const LanesOf& other) const {
    LanesOf result;
    for (std::size_t i = 0; i < kVectors; ++i) result.parts[i] = parts[i] ^ other.parts[i];
    return result;
  }

  LanesOf operator~() const {
    LanesOf result;
    for (std::size_t i = 0; i < kVectors; ++i) result.parts[i] = ~parts[i];
    return result;
  }

 private:
  template <class Piece>
  Piece piece(std::size_t i) const {
    Piece piece;
    std::memcpy(&piece, reinterpret_cast<const char*>(parts) + i * sizeof piece, sizeof piece);
    return piece;
  }

  template <class Piece>
  void set_piece(std::size_t i, Piece piece) {
    std::memcpy(reinterpret_cast<char*>(parts) + i * sizeof piece, &piece, sizeof piece);
  }
};

using NarrowLanes = LanesOf<kNarrowBlock>;
using WideLanes = LanesOf<kWideBlock>;

// 64 bits of every row of a block, held either as a Lanes per bit or as a word per row.
template <class Lanes>
struct Tile {
  Lanes bits[kWordBits];

  Word row(std::size_t lane) const { return bits[lane % kWordBits].word(lane / kWordBits); }

  // Changes from either form to the other: first whole bytes, then the bits within them. Eight
  // vectors at a time fit in registers.
  [[gnu::flatten]] void transpose() {
    for (std::size_t part = 0; part < Lanes::kVectors; ++part) {
      for (std::size_t i = 0; i < 8; ++i) transpose_eight<8>(part, i, 8);
      for (std::size_t i = 0; i < kWordBits; i += 8) transpose_eight<1>(part, i, 1);
    }
  }

 private:
  template <std::size_t kCellBits>
  void transpose_eight(std::size_t part, std::size_t first, std::size_t step) {
    typename Lanes::Part rows[8];
    for (std::size_t i = 0; i < 8; ++i) rows[i] = bits[first + i * step].parts[part];
    transpose_squares<kCellBits>(rows);
    for (std::size_t i = 0; i < 8; ++i) bits[first + i * step].parts[part] = rows[i];
  }
};
