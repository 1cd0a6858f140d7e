// 256-bit vectors for x86-64 CPUs with AVX2 and BMI2.
#ifdef __x86_64__
#include <immintrin.h>

#include "kernels/prelude.hpp"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,bmi,bmi2,popcnt"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,bmi,bmi2,popcnt")
#endif

namespace tsetlin::avx2 {

constexpr std::string_view kName = "avx2";
constexpr std::size_t kVectorBytes = 32;
#include "kernels/shared/vectors.hpp"

inline bool any(Vector v) { return !_mm256_testz_si256(__m256i(v), __m256i(v)); }

inline unsigned mask_bits(Int32s mask) { return _mm256_movemask_ps(__m256(mask)); }

inline unsigned mask_bits(Bytes mask) { return _mm256_movemask_epi8(__m256i(mask)); }

inline Bytes count_in_bytes(Vector v) {
  const __m256i table =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const Vector nibbles = broadcast(0x0F * kEachByte);
  return Bytes(_mm256_shuffle_epi8(table, __m256i(v & nibbles))) +
         Bytes(_mm256_shuffle_epi8(table, __m256i(v >> 4 & nibbles)));
}

inline Vector add_up_bytes(Bytes bytes) {
  return Vector(_mm256_sad_epu8(__m256i(bytes), _mm256_setzero_si256()));
}

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::avx2

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif
