// Plain 128-bit vectors, which the compiler maps to whatever the CPU family always has.
#include "kernels/prelude.hpp"

namespace tsetlin::portable {

constexpr std::string_view kName = "portable";
constexpr std::size_t kVectorBytes = 16;
#include "kernels/shared/vectors.hpp"

inline bool any(Vector v) { return v[0] | v[1]; }

inline unsigned mask_bits(Int32s mask) {
  const Int32s bits = mask & Int32s{1, 2, 4, 8};
  const Word halves = Vector(bits)[0] | Vector(bits)[1];
  return static_cast<unsigned>(halves | halves >> 32);
}

inline unsigned mask_bits(Bytes mask) {
  const Vector bits = Vector(mask) & 0x8040201008040201;
  return (bits[0] * kEachByte >> 56) | (bits[1] * kEachByte >> 56) << 8;
}

inline Bytes count_in_bytes(Vector v) {
  v -= v >> 1 & 0x55 * kEachByte;
  v = (v & 0x33 * kEachByte) + (v >> 2 & 0x33 * kEachByte);
  return Bytes((v + (v >> 4)) & 0x0F * kEachByte);
}

inline Vector add_up_bytes(Bytes bytes) {
  constexpr Word kEvenBytes = 0x00FF00FF00FF00FF;
  Vector v = (Vector(bytes) & kEvenBytes) + (Vector(bytes) >> 8 & kEvenBytes);
  v += v >> 32;
  return (v + (v >> 16)) & 0xFFFF;
}

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::portable
