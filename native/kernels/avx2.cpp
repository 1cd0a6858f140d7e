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

inline Word mask_bits(Bytes mask) { return unsigned(_mm256_movemask_epi8(__m256i(mask))); }

inline Uint32s compress(Uint32s values, unsigned mask) {
  const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(&kBitPositions[mask]));
  return Uint32s(_mm256_permutevar8x32_epi32(__m256i(values), order));
}

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::avx2

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif
