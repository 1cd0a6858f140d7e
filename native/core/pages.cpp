#include "core/pages.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <new>

namespace tsetlin {
namespace {

constexpr std::size_t kHugePage = 2 << 20, kCacheLine = 64;

std::align_val_t alignment_for(std::size_t n_bytes) {
  return std::align_val_t{n_bytes >= kHugePage ? kHugePage : kCacheLine};
}

}  // namespace

void* allocate_pages(std::size_t n_bytes) {
  void* const memory = ::operator new(n_bytes, alignment_for(n_bytes));
#ifdef MADV_HUGEPAGE
  if (n_bytes >= kHugePage) madvise(memory, n_bytes, MADV_HUGEPAGE);  // only advice, so it may fail
#endif
  return memory;
}

void free_pages(void* memory, std::size_t n_bytes) {
  ::operator delete(memory, alignment_for(n_bytes));
}

}  // namespace tsetlin
