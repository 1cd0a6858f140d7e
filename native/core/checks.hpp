// The kernels trust their input, so every size and index is checked here first.
// A failed check throws std::invalid_argument, or std::overflow_error for weights.
#pragma once

#include "core/data.hpp"

namespace tsetlin {

void require(bool condition, const char* message);

void check_ragged(const RaggedArray&, std::size_t limit, const char* out_of_range);
void check_masks(const Masks&, std::size_t n_bits);
void check_machine(const Machine&);
void check_training(const Machine&, const Hyperparameters&, const Bits&, const Schedule&);
void check_clauses(const Clauses&, const Bits&);
void check_votes(const Clauses&);  // after check_clauses

}  // namespace tsetlin
