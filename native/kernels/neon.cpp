// 128-bit NEON vectors, which every 64-bit Arm CPU has.
#ifdef __aarch64__
#include <arm_neon.h>

#include "kernels/prelude.hpp"

namespace tsetlin::neon {

constexpr std::string_view kName = "neon";
constexpr std::size_t kVectorBytes = 16;
#include "kernels/shared/vectors.hpp"

inline bool any(Vector v) {
  return vgetq_lane_u64(uint64x2_t(vpmaxq_u32(uint32x4_t(v), uint32x4_t(v))), 0);
}

inline unsigned mask_bits(Int32s mask) {
  return vaddvq_u32(uint32x4_t(mask >> 31 & Int32s{1, 2, 4, 8}));
}

inline Word mask_bits(Bytes mask) {
  const auto bits = uint8x16_t(Vector(mask) & 0x8040201008040201);
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
}

inline Uint32s compress(Uint32s values, unsigned mask) {
  const auto order = Uint32s(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(kBitPositions[mask])))));
  return Uint32s(vqtbl1q_u8(uint8x16_t(values), uint8x16_t(order * 0x04040404 + 0x03020100)));
}

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::neon
#endif
