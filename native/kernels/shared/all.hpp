// The whole kernel, for a target to include.
#pragma once

#include "kernels/shared/guided.hpp"
#include "kernels/shared/packing.hpp"
#include "kernels/shared/predict.hpp"
#include "kernels/shared/sums.hpp"
#include "kernels/shared/train.hpp"

extern const Kernel kKernel{kName,          train,         pack,         list_included, class_sums,
                            clause_outputs, fuzzy_outputs, clause_masks, masked_sums,   add_scores,
                            histogram,      train_guided,  guided_scores};
