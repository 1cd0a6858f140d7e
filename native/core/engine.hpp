// What the engine can do. Each call checks its input, then spreads a kernel over threads.
#pragma once

#include "core/data.hpp"
#include "core/executor.hpp"
#include "kernels/kernel.hpp"

namespace tsetlin {

void train(const Kernel&, const Threads&, const Machine&, const Learning&, const Bits&,
           const Schedule&);

// `sums` is rows x outputs.
void class_sums(const Kernel&, const Threads&, const Voter&, const Bits&,
                std::span<std::int64_t> sums);

// `outputs` is rows x words, a bit per clause.
void clause_outputs(const Kernel&, const Threads&, const Lists& literals, const Bits&,
                    std::span<Word> outputs);

}  // namespace tsetlin
