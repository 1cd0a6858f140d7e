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

#include "kernels/shared/all.hpp"

}  // namespace tsetlin::portable
