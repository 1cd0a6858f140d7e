// What the engine computes for rule models. _engines/base.py describes each.
#pragma once

#include "core/data.hpp"
#include "core/executor.hpp"
#include "kernels/kernel.hpp"

namespace tsetlin {

void clause_masks(const Kernel&, const Threads&, const Clauses&, const Bits&,
                  const Grid<Word>& masks);
void masked_sums(const Kernel&, const Threads&, const Masks&, const Grid<const double>& values,
                 const Grid<double>& sums);
void add_scores(const Kernel&, const Threads&, const Masks&, const Grid<const double>& weights,
                const Grid<double>& scores);
void histogram(const Kernel&, const Threads&, const Histogram&);

}  // namespace tsetlin
