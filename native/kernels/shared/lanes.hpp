// A bit for each row of a block, and the transposition between rows and lanes.
#pragma once

constexpr std::size_t kLaneWords = kLanes / kWordBits;
constexpr std::size_t kLaneVectors = kLaneWords / kVectorWords;

struct alignas(64) Lanes {
  Vector parts[kLaneVectors];

  Word word(std::size_t i) const { return parts[i / kVectorWords][i % kVectorWords]; }
  void set_word(std::size_t i, Word word) { parts[i / kVectorWords][i % kVectorWords] = word; }
};

inline Lanes operator&(Lanes a, const Lanes& b) {
  for (std::size_t i = 0; i < kLaneVectors; ++i) a.parts[i] &= b.parts[i];
  return a;
}

inline Lanes operator|(Lanes a, const Lanes& b) {
  for (std::size_t i = 0; i < kLaneVectors; ++i) a.parts[i] |= b.parts[i];
  return a;
}

inline Lanes operator^(Lanes a, const Lanes& b) {
  for (std::size_t i = 0; i < kLaneVectors; ++i) a.parts[i] ^= b.parts[i];
  return a;
}

inline Lanes operator~(Lanes a) {
  for (std::size_t i = 0; i < kLaneVectors; ++i) a.parts[i] = ~a.parts[i];
  return a;
}

inline bool any(const Lanes& lanes) {
  Vector merged{};
  for (std::size_t i = 0; i < kLaneVectors; ++i) merged |= lanes.parts[i];
  return any(merged);
}

// 64 bits of every row of a block, held either as a Lanes per bit or as a word per row.
struct Tile {
  Lanes bits[kWordBits];

  Word row(std::size_t lane) const { return bits[lane % kWordBits].word(lane / kWordBits); }
  void set_row(std::size_t lane, Word word) {
    bits[lane % kWordBits].set_word(lane / kWordBits, word);
  }

  // Changes from either form to the other.
  void transpose() {
    for (std::size_t part = 0; part < kLaneVectors; ++part) {
      transpose_square<kWordBits, 1>([&](std::size_t i) -> Vector& { return bits[i].parts[part]; });
    }
  }
};
