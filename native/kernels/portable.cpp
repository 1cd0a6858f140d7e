// Plain vectors, which the compiler maps to whatever the CPU family always has.
#include "kernels/prelude.hpp"

// Wider vectors are slower here. They test the shared source at the width of any other target.
#ifndef TSETLINKIT_PORTABLE_BYTES
#define TSETLINKIT_PORTABLE_BYTES 16
#endif

namespace tsetlin::portable {

constexpr std::string_view kName = "portable";
constexpr std::size_t kVectorBytes = TSETLINKIT_PORTABLE_BYTES;
#include "kernels/shared/vectors.hpp"

inline Word merged_words(Vector v) {
  Word merged = 0;
  for (std::size_t w = 0; w < kVectorWords; ++w) merged |= v[w];
  return merged;
}

inline bool any(Vector v) { return merged_words(v); }

inline unsigned mask_bits(Int32s mask) {
  const Word halves = merged_words(Vector(Uint32s(mask >> 31) & 1u << counting()));
  return static_cast<unsigned>(halves | halves >> 32);
}

inline Word mask_bits(Bytes mask) {
  constexpr Word kEachByte = 0x0101010101010101;
  const Vector bits = Vector(mask) & 0x8040201008040201;
  Word found = 0;
  for (std::size_t w = 0; w < kVectorWords; ++w) found |= (bits[w] * kEachByte >> 56) << 8 * w;
  return found;
}

inline Uint32s compress(Uint32s values, unsigned mask) {
  Uint32s kept{};
  for (std::size_t first = 0, n_kept = 0; first < kVectorInts; first += kTableBits) {
    const unsigned part = (mask >> first) % kBitPositions.size();
    const Word order = kBitPositions[part];
    for (std::size_t i = 0; i < kTableBits; ++i) {
      kept[n_kept + i] = values[first + (order >> 8 * i) % kTableBits];
    }
    n_kept += std::popcount(part);
  }
  return kept;
}

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::portable
