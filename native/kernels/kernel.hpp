// The hot loops, compiled once per instruction set and chosen at run time.
#pragma once

#include <string_view>
#include <vector>

#include "core/data.hpp"
#include "core/executor.hpp"

namespace tsetlin {

// Rows are handled in blocks of this many, one to each bit of a few vectors.
inline constexpr std::size_t kLanes = 512;

struct Training {
  const Machine& machine;
  const Learning& learning;
  const Bits& bits;
  const Schedule& schedule;
  std::span<const Event> events;        // sorted by bank
  std::span<const std::size_t> starts;  // where each bank's events begin, and the last ones end
};

// Each function takes tasks from its worker until none is left: banks, blocks or outputs.
struct Kernel {
  std::string_view name;
  void (*train)(const Training&, Worker&);
  void (*class_sums)(const Voter&, const Bits&, std::span<std::int64_t>, Worker&);
  void (*clause_outputs)(const Lists&, const Bits&, std::span<Word>, Worker&);
  void (*clause_masks)(const Lists&, const Bits&, const Grid<Word>&, Worker&);
  void (*masked_sums)(const Masks&, const Grid<const double>&, const Grid<double>&, Worker&);
  void (*add_scores)(const Masks&, const Grid<const double>&, const Grid<double>&, Worker&);
  void (*descend)(const Descent&, Worker&);
  void (*histogram)(const Histogram&, Worker&);
};

// Those that this CPU can run, fastest first.
std::vector<const Kernel*> available_kernels();

const Kernel& kernel_named(std::string_view name);

}  // namespace tsetlin
