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

inline std::size_t count(const Lanes& lanes) {
  std::size_t total = 0;
  for (std::size_t i = 0; i < kLaneWords; ++i) total += std::popcount(lanes.word(i));
  return total;
}

inline Lanes first_lanes(std::size_t n) {
  Lanes lanes{};
  for (std::size_t i = 0; i < kLaneWords; ++i) lanes.set_word(i, first_bits(n, i));
  return lanes;
}

template <class Visit>
inline void for_each_lane(const Lanes& lanes, Visit&& visit) {
  Word occupied = 0;  // skipping empty words this way costs no mispredicted branch
  for (std::size_t i = 0; i < kLaneWords; ++i) occupied |= Word{lanes.word(i) != 0} << i;
  for_each_bit(occupied, 0,
               [&](std::size_t i) { for_each_bit(lanes.word(i), i * kWordBits, visit); });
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
