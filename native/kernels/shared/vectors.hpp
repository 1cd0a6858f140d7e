// Vector types of the target's width. The files of this folder are included inside a target's
// namespace. The target defines kVectorBytes, then these:
//   any(Vector)             whether a bit is set
//   mask_bits(Int32s)       a bit for each element of a comparison's result; likewise for Bytes
//   count_in_bytes(Vector)  the number of bits set in each byte
//   add_up_bytes(Bytes)     the sum of each word's bytes
#pragma once

static_assert(std::endian::native == std::endian::little);

using Vector = Word __attribute__((vector_size(kVectorBytes)));
using Bytes = std::uint8_t __attribute__((vector_size(kVectorBytes)));
using Int32s = std::int32_t __attribute__((vector_size(kVectorBytes)));
using Uint32s = std::uint32_t __attribute__((vector_size(kVectorBytes)));

constexpr std::size_t kVectorWords = kVectorBytes / sizeof(Word);
constexpr std::size_t kVectorBits = kVectorWords * kWordBits;
constexpr Word kAllOnes = ~Word{0};
constexpr Word kEachByte = 0x0101010101010101;

inline Vector load(const void* from) {
  Vector v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

inline void store(Word* to, Vector v) { std::memcpy(to, &v, sizeof v); }

inline Vector broadcast(Word word) { return Vector{} + word; }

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

// Transposes kSize words of kSize cells, by swapping ever smaller squares across the diagonal.
// row(i) is a reference to word i, or to a vector with word i of several squares.
template <std::size_t kSize, std::size_t kCellBits, class Row>
inline void transpose_square(Row&& row) {
  Word low = 0x00000000FFFFFFFF;
#pragma GCC unroll 6
  for (std::size_t half = kSize / 2; half; half /= 2, low ^= low << half * kCellBits) {
#pragma GCC unroll 4
    for (std::size_t pair = 0; pair < kSize / 2; ++pair) {
      const std::size_t top = 2 * pair - pair % half;
      auto &a = row(top), &b = row(top + half);
      const auto differing = ((a >> half * kCellBits) ^ b) & low;
      a ^= differing << half * kCellBits;
      b ^= differing;
    }
  }
}

// Zeroed rows of words, each a whole number of vectors, starting on a cache line.
class BitRows {
 public:
  BitRows(std::size_t n_rows, std::size_t n_bits)
      : stride_(padded_words(n_bits)), lines_(ceil_div(n_rows * stride_, 8)) {}

  std::size_t row_words() const { return stride_; }
  Word* operator[](std::size_t row) {
    return reinterpret_cast<Word*>(lines_.data()) + row * stride_;
  }
  const Word* operator[](std::size_t row) const {
    return reinterpret_cast<const Word*>(lines_.data()) + row * stride_;
  }

 private:
  struct alignas(64) Line {
    Word words[8];
  };

  std::size_t stride_;
  std::vector<Line> lines_;
};
