// Large arrays that are read at random. On huge pages, they miss the TLB far less often.
#pragma once

#include <cstddef>
#include <vector>

namespace tsetlin {

// Aligned to a cache line at least.
void* allocate_pages(std::size_t n_bytes);
void free_pages(void* memory, std::size_t n_bytes);

template <class T>
struct PageAllocator {
  using value_type = T;

  PageAllocator() = default;
  template <class Other>
  PageAllocator(const PageAllocator<Other>&) {}

  T* allocate(std::size_t n) { return static_cast<T*>(allocate_pages(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t n) { free_pages(memory, n * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, PageAllocator<T>>;

}  // namespace tsetlin
