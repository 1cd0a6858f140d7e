// Clause outputs and votes of a trained model, a block of rows or one image at a time.
#pragma once

#include "kernels/shared/columns.hpp"
#include "kernels/shared/fuzzy_counter.hpp"
#include "kernels/shared/patch_clauses.hpp"
#include "kernels/shared/tally.hpp"

inline Lanes clause_output(std::span<const std::int32_t> literals, const Columns& columns) {
  return literals.empty() ? Lanes{} : columns.all_of(literals);
}

// Calls visit(first row, number of rows, columns) for each block that the worker takes.
template <class Visit>
inline void for_each_block(const Bits& bits, Worker& worker, Visit&& visit) {
  Columns columns(bits);
  for (std::size_t block; worker.take(block);) {
    const std::size_t first = block * kLanes, n_rows = std::min(kLanes, bits.n_rows - first);
    columns.load(n_rows, [&](std::size_t lane) { return first + lane; });
    visit(first, n_rows, columns);
    worker.report(bits.n_bits * kLaneWords);
  }
}

// Calls visit(row, a bit per clause) for each image that the worker takes.
template <class Visit>
inline void for_each_image(const Lists& literals, const Patches& patches, const Bits& bits,
                           Worker& worker, Visit&& visit) {
  PatchClauses clauses(patches, literals.size());
  std::vector<Word> not_empty(ceil_div(literals.size(), kWordBits)), firing(not_empty.size());
  for (std::size_t clause = 0; clause < literals.size(); ++clause) {
    clauses.set(clause, literals[clause]);
    if (!literals[clause].empty()) flip_bit(not_empty.data(), clause);
  }
  for (std::size_t task; worker.take(task);) {
    const std::size_t first = task * kImagesPerTask;
    for (std::size_t row = first; row < std::min(first + kImagesPerTask, bits.n_rows); ++row) {
      clauses.look(&bits.true_words[row * bits.row_words()], not_empty.data(), firing.data(),
                   worker);
      visit(row, firing);
    }
  }
}

inline void image_sums(const Voter& voter, const Bits& bits, std::span<std::int64_t> sums,
                       Worker& worker) {
  const auto add_votes = [&](std::size_t row, const std::vector<Word>& firing) {
    std::int64_t* const own = sums.data() + row * voter.bias.size();
    std::ranges::copy(voter.bias, own);
    for (std::size_t w = 0; w < firing.size(); ++w) {
      for_each_bit(firing[w], w * kWordBits, [&](std::size_t clause) {
        const std::int64_t end = voter.outputs.starts[clause + 1];
        for (auto i = voter.outputs.starts[clause]; i < end; ++i) {
          own[voter.outputs.items[i]] += voter.weights[i];
        }
      });
    }
  };
  for_each_image(voter.literals, *voter.matching.patches, bits, worker, add_votes);
}

inline void class_sums(const Voter& voter, const Bits& bits, std::span<std::int64_t> sums,
                       Worker& worker) {
  if (voter.matching.patches) return image_sums(voter, bits, sums, worker);
  const std::size_t n_outputs = voter.bias.size();
  std::vector<Tally> tallies(n_outputs);
  FuzzyCounter counter;
  for_each_block(bits, worker, [&](std::size_t first, std::size_t n_rows, const Columns& columns) {
    for (Tally& tally : tallies) tally.clear();
    for (std::size_t clause = 0; clause < voter.literals.size(); ++clause) {
      const auto vote = [&](const Lanes& output, std::size_t digit) {
        for (auto i = voter.outputs.starts[clause]; i < voter.outputs.starts[clause + 1]; ++i) {
          tallies[voter.outputs.items[i]].add(output, std::int64_t{voter.weights[i]} << digit);
        }
      };
      if (const auto tolerance = voter.matching.tolerance) {
        const auto digits = counter.output(voter.literals[clause], *tolerance, columns);
        for (std::size_t d = 0; d < digits.size(); ++d) vote(digits[d], d);
      } else {
        vote(clause_output(voter.literals[clause], columns), 0);
      }
    }
    for (std::size_t k = 0; k < n_outputs; ++k) {
      tallies[k].finish();
      for (std::size_t lane = 0; lane < n_rows; ++lane) {
        sums[(first + lane) * n_outputs + k] = tallies[k].sum(lane) + voter.bias[k];
      }
    }
    worker.report((voter.literals.items.size() + voter.weights.size()) * kLaneWords);
  });
}

inline void clause_masks(const Lists& literals, const Bits& bits, const Grid<Word>& masks,
                         Worker& worker) {
  for_each_block(bits, worker, [&](std::size_t first, std::size_t n_rows, const Columns& columns) {
    for (std::size_t clause = 0; clause < literals.size(); ++clause) {
      const Lanes output = clause_output(literals[clause], columns);
      for (std::size_t w = 0; w * kWordBits < n_rows; ++w) {
        masks[clause][first / kWordBits + w] = output.word(w) & first_bits(n_rows, w);
      }
    }
    worker.report((literals.items.size() + literals.size()) * kLaneWords);
  });
}

inline void clause_outputs(const Lists& literals, const Matching& matching, const Bits& bits,
                           std::span<Word> outputs, Worker& worker) {
  const std::size_t n_words = ceil_div(literals.size(), kWordBits);
  if (matching.patches) {
    return for_each_image(literals, *matching.patches, bits, worker,
                          [&](std::size_t row, const std::vector<Word>& firing) {
                            std::ranges::copy(firing, outputs.data() + row * n_words);
                          });
  }
  for_each_block(bits, worker, [&](std::size_t first, std::size_t n_rows, const Columns& columns) {
    for (std::size_t w = 0; w < n_words; ++w) {
      Tile tile{};
      for (std::size_t b = 0; b < std::min(kWordBits, literals.size() - w * kWordBits); ++b) {
        tile.bits[b] = clause_output(literals[w * kWordBits + b], columns);
      }
      tile.transpose();
      for (std::size_t lane = 0; lane < n_rows; ++lane) {
        outputs[(first + lane) * n_words + w] = tile.row(lane);
      }
    }
    worker.report((literals.items.size() + literals.size()) * kLaneWords);
  });
}

inline void fuzzy_outputs(const Lists& literals, std::int32_t tolerance, const Bits& bits,
                          std::span<std::int32_t> outputs, Worker& worker) {
  FuzzyCounter counter;
  for_each_block(bits, worker, [&](std::size_t first, std::size_t n_rows, const Columns& columns) {
    for (std::size_t clause = 0; clause < literals.size(); ++clause) {
      Tile tile{};
      std::ranges::copy(counter.output(literals[clause], tolerance, columns), tile.bits);
      tile.transpose();
      for (std::size_t lane = 0; lane < n_rows; ++lane) {
        outputs[(first + lane) * literals.size() + clause] = tile.row(lane);
      }
      worker.report(kLanes + literals[clause].size() * kLaneWords);
    }
  });
}
