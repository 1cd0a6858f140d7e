// Vector types of the target's width. The files of this folder are included inside a target's
// namespace. The target defines kVectorBytes as 16, 32 or 64, then these:
//   any(Vector)             whether a bit is set
//   mask_bits(Int32s)       the sign bit of each element
//   mask_bits(Bytes)        a Word with a bit for each byte of a comparison's result
//   compress(Uint32s, mask) the elements that have a bit in the mask, moved to the front
#pragma once

static_assert(std::endian::native == std::endian::little);
static_assert(kVectorBytes == 16 || kVectorBytes == 32 || kVectorBytes == 64);

using Vector = Word __attribute__((vector_size(kVectorBytes)));
using Bytes = std::uint8_t __attribute__((vector_size(kVectorBytes)));
using Int32s = std::int32_t __attribute__((vector_size(kVectorBytes)));
using Uint32s = std::uint32_t __attribute__((vector_size(kVectorBytes)));

constexpr std::size_t kVectorWords = kVectorBytes / sizeof(Word);
constexpr std::size_t kVectorBits = kVectorWords * kWordBits;
constexpr std::size_t kVectorInts = kVectorBytes / sizeof(std::uint32_t);
constexpr Word kAllOnes = ~Word{0};

template <class Values = Vector>
inline Values load(const void* from) {
  Values v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class Values>
inline void store(void* to, Values v) {
  std::memcpy(to, &v, sizeof v);
}

// The empty statement counts as an effect. GCC drops calls to functions that only prefetch.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

inline Vector broadcast(Word word) { return Vector{} + word; }

// 0, 1, 2 and so on.
inline Uint32s counting() {
  Uint32s numbers;
  for (std::size_t i = 0; i < kVectorInts; ++i) numbers[i] = i;
  return numbers;
}

inline Vector only_bit(std::uint32_t i) {
  return Vector(Uint32s(counting() == i / 32) & 1u << i % 32);
}

// For each mask of this many bits, their positions, as the bytes of a word.
constexpr std::size_t kTableBits = std::min(kVectorInts, sizeof(Word));
constexpr auto kBitPositions = [] {
  std::array<Word, 1 << kTableBits> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t i = kTableBits; i-- > 0;) {
      if (mask >> i & 1) table[mask] = table[mask] << 8 | i;
    }
  }
  return table;
}();

// The number of words that hold `n_bits`, rounded up to whole vectors.
constexpr std::size_t padded_words(std::size_t n_bits) {
  return ceil_div(n_bits, kVectorBits) * kVectorWords;
}

// Word `index` of a bit string that has its first `n_bits` set.
constexpr Word first_bits(std::size_t n_bits, std::size_t index) {
  const std::size_t start = index * kWordBits;
  if (n_bits <= start) return 0;
  return n_bits - start >= kWordBits ? kAllOnes : (Word{1} << (n_bits - start)) - 1;
}

inline bool test_bit(const Word* words, std::size_t i) {
  return words[i / kWordBits] >> i % kWordBits & 1;
}

inline void flip_bit(Word* words, std::size_t i) {
  words[i / kWordBits] ^= Word{1} << i % kWordBits;
}

template <class Visit>
inline void for_each_bit(Word word, std::size_t first, Visit&& visit) {
  for (; word; word &= word - 1) visit(first + std::countr_zero(word));
}

// Calls visit(w) for each word that is not 0.
template <class Visit>
inline void for_each_occupied(std::span<const Word> words, Visit&& visit) {
  for (std::size_t first = 0; first < words.size(); first += kWordBits) {
    Word occupied = 0;  // skipping empty words this way costs no mispredicted branch
    for (std::size_t i = 0; i < std::min(kWordBits, words.size() - first); ++i) {
      occupied |= Word{words[first + i] != 0} << i;
    }
    for_each_bit(occupied, first, visit);
  }
}

template <class Visit>
inline void for_each_bit(std::span<const Word> words, Visit&& visit) {
  for_each_occupied(words, [&](std::size_t w) { for_each_bit(words[w], w * kWordBits, visit); });
}

// Writes the positions of the bits and returns their end. The first kSure are written whether or
// not there are so many, which saves a mispredicted branch; so leave that much room to spare.
template <int kSure>
inline std::uint32_t* list_bits(Word word, std::size_t first, std::uint32_t* out) {
  std::uint32_t* const end = out + std::popcount(word);
  do {
    for (int i = 0; i < kSure; ++i, word &= word - 1) *out++ = first + std::countr_zero(word);
  } while (word);
  return end;
}

// Adds a and b to `digit` in every bit position, and returns the carries.
template <class BitSet>
inline BitSet full_add(BitSet& digit, const BitSet& a, const BitSet& b) {
  const BitSet odd = a ^ b, carry = (a & b) | (odd & digit);
  digit = digit ^ odd;
  return carry;
}

// Transposes each square of 8 x 8 cells that lies across the rows, by swapping ever smaller squares
// over its diagonal.
template <std::size_t kCellBits, class Words>
inline void transpose_squares(Words (&rows)[8]) {
#pragma GCC unroll 3
  for (std::size_t half = 4; half; half /= 2) {
    const std::size_t distance = half * kCellBits;
    const Word low = kAllOnes / ((Word{1} << distance) + 1);
#pragma GCC unroll 4
    for (std::size_t pair = 0; pair < 4; ++pair) {
      const std::size_t top = 2 * pair - pair % half;
      Words &a = rows[top], &b = rows[top + half];
      const Words differing = ((a >> distance) ^ b) & low;
      a ^= differing << distance;
      b ^= differing;
    }
  }
}
