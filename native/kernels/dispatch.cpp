#include <stdexcept>
#include <string>

#include "kernels/kernel.hpp"

namespace tsetlin {

namespace portable {
extern const Kernel kKernel;
}
namespace avx2 {
extern const Kernel kKernel;
}
namespace neon {
extern const Kernel kKernel;
}

std::vector<const Kernel*> available_kernels() {
  std::vector<const Kernel*> kernels;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")) {
    kernels.push_back(&avx2::kKernel);
  }
#endif
#ifdef __aarch64__
  kernels.push_back(&neon::kKernel);
#endif
  kernels.push_back(&portable::kKernel);
  return kernels;
}

const Kernel& kernel_named(std::string_view name) {
  for (const Kernel* kernel : available_kernels()) {
    if (kernel->name == name) return *kernel;
  }
  throw std::invalid_argument("this CPU has no kernel named " + std::string(name));
}

}  // namespace tsetlin
