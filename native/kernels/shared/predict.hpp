// Clause outputs and votes of a trained model, a block of rows at a time.
#pragma once

#include "kernels/shared/columns.hpp"
#include "kernels/shared/fuzzy_counter.hpp"
#include "kernels/shared/patch_reach.hpp"
#include "kernels/shared/vote_counts.hpp"

// The blocks that a worker takes, and the outputs of a model's clauses on them.
template <class Lanes>
class Blocks {
 public:
  Blocks(const Clauses& clauses, const Bits& bits, Worker& worker)
      : clauses_(clauses), bits_(bits), worker_(worker), columns_(bits) {
    if (clauses.patches) reach_of_.emplace(*clauses.patches, clauses.patches->planes, 1);
  }

  // False when none is left.
  bool take_next() {
    std::size_t block;
    if (!worker_.take(block)) return false;
    first_row_ = block * Lanes::kCount;
    std::size_t rows[Lanes::kCount];
    std::iota(rows, rows + n_rows(), first_row_);
    columns_.load({rows, n_rows()});
    worker_.report((bits_.n_bits + clauses_.literals.items.size() + clauses_.size()) *
                   Lanes::kWords);
    return true;
  }

  std::size_t first_row() const { return first_row_; }
  std::size_t n_rows() const { return std::min(Lanes::kCount, bits_.n_rows - first_row_); }

  Lanes strict_output(std::size_t clause) {
    const auto literals = clauses_.literals[clause];
    if (literals.empty()) return {};
    return reach_of_ ? on_some_patch((*reach_of_)(literals)) : columns_.all_of(literals);
  }

  // One Lanes per binary digit, valid until the next call.
  std::span<const Lanes> fuzzy_output(std::size_t clause) {
    const auto literals = clauses_.literals[clause];
    const std::size_t tolerance = (*clauses_.tolerances)[clause],
                      n_digits = std::bit_width(tolerance);
    if (tolerance == 1) {  // nothing to count
      digits_[0] = columns_.all_of(literals);
      return {digits_, 1};
    }
    const std::span<Lanes> slack(digits_, slack_digits(literals.size(), tolerance));
    count_slack(literals, tolerance, columns_, slack);
    for (std::size_t d = 0; d < n_digits; ++d) digits_[d] = output_digit(slack, d);
    return slack.first(n_digits);
  }

  // Where the output is above 0.
  Lanes fires(std::size_t clause) {
    if (!clauses_.tolerances) return strict_output(clause);
    Lanes found{};
    for (const Lanes& digit : fuzzy_output(clause)) found = found | digit;
    return found;
  }

 private:
  Lanes on_some_patch(const Reach& reach) {
    constexpr std::size_t kAtOnce = 8 / Lanes::kVectors;
    const Patches& patches = *clauses_.patches;
    Lanes found{};
    for (Walk<1> walk(reach, patches.width); !walk.has_ended();) {
      const Lanes* corners[kAtOnce];
      Lanes matches[kAtOnce];
      for (std::size_t k = 0; k < kAtOnce; ++k, walk.advance()) {
        corners[k] = &columns_[walk.corner() * patches.planes];
        matches[k] = ~Lanes{};
      }
      for (const std::size_t offset : reach.offsets) {
        for (std::size_t k = 0; k < kAtOnce; ++k) matches[k] = matches[k] & corners[k][offset];
      }
      for (const Lanes& lanes : matches) found = found | lanes;
    }
    worker_.report(reach.n_positions() * (reach.offsets.size() + 1) * Lanes::kWords);
    return found;
  }

  const Clauses clauses_;
  const Bits& bits_;
  Worker& worker_;
  Columns<Lanes> columns_;
  std::optional<ReachReader> reach_of_;
  Lanes digits_[kWordBits];
  std::size_t first_row_ = 0;
};

template <class Lanes>
void class_sums_in(const Clauses& clauses, const Bits& bits, std::span<std::int64_t> sums,
                   Worker& worker) {
  const std::size_t n_outputs = clauses.bias.size();
  std::vector<VoteCounts<Lanes>> counts(n_outputs);
  for (Blocks<Lanes> blocks(clauses, bits, worker); blocks.take_next();) {
    for (auto& count : counts) count.clear();
    for (std::size_t clause = 0; clause < clauses.size(); ++clause) {
      const auto vote = [&](const Lanes& output, std::size_t digit) {
        for (auto i = clauses.outputs.starts[clause]; i < clauses.outputs.starts[clause + 1]; ++i) {
          counts[clauses.outputs.items[i]].add(output, std::int64_t{clauses.weights[i]} << digit);
        }
      };
      if (clauses.tolerances) {
        const auto digits = blocks.fuzzy_output(clause);
        for (std::size_t d = 0; d < digits.size(); ++d) vote(digits[d], d);
      } else {
        vote(blocks.strict_output(clause), 0);
      }
    }
    std::int64_t* const own = &sums[blocks.first_row() * n_outputs];
    for (std::size_t k = 0; k < n_outputs; ++k) {
      counts[k].finish();
      for (std::size_t lane = 0, n = blocks.n_rows(); lane < n; ++lane) {
        own[lane * n_outputs + k] = counts[k].sum(lane) + clauses.bias[k];
      }
    }
    worker.report(clauses.weights.size() * Lanes::kWords);
  }
}

template <class Lanes>
void clause_masks_in(const Clauses& clauses, const Bits& bits, const Grid<Word>& masks,
                     Worker& worker) {
  for (Blocks<Lanes> blocks(clauses, bits, worker); blocks.take_next();) {
    const std::size_t first_word = blocks.first_row() / kWordBits, n_rows = blocks.n_rows();
    for (std::size_t clause = 0; clause < clauses.size(); ++clause) {
      const Lanes output = blocks.fires(clause);
      for (std::size_t w = 0; w * kWordBits < n_rows; ++w) {
        masks[clause][first_word + w] = output.word(w) & first_bits(n_rows, w);
      }
    }
  }
}

template <class Lanes>
void clause_outputs_in(const Clauses& clauses, const Bits& bits, std::span<Word> outputs,
                       Worker& worker) {
  const std::size_t n_words = ceil_div(clauses.size(), kWordBits);
  for (Blocks<Lanes> blocks(clauses, bits, worker); blocks.take_next();) {
    for (std::size_t w = 0; w < n_words; ++w) {
      Tile<Lanes> tile{};
      for (std::size_t b = 0; b < std::min(kWordBits, clauses.size() - w * kWordBits); ++b) {
        tile.bits[b] = blocks.strict_output(w * kWordBits + b);
      }
      tile.transpose();
      for (std::size_t lane = 0; lane < blocks.n_rows(); ++lane) {
        outputs[(blocks.first_row() + lane) * n_words + w] = tile.row(lane);
      }
    }
  }
}

inline void fuzzy_outputs(const Clauses& clauses, const Bits& bits, std::span<std::int32_t> outputs,
                          Worker& worker) {
  using Lanes = NarrowLanes;
  for (Blocks<Lanes> blocks(clauses, bits, worker); blocks.take_next();) {
    for (std::size_t clause = 0; clause < clauses.size(); ++clause) {
      Tile<Lanes> tile{};
      std::ranges::copy(blocks.fuzzy_output(clause), tile.bits);
      tile.transpose();
      for (std::size_t lane = 0; lane < blocks.n_rows(); ++lane) {
        outputs[(blocks.first_row() + lane) * clauses.size() + clause] = tile.row(lane);
      }
    }
    worker.report(clauses.size() * Lanes::kCount);
  }
}

inline bool is_wide(const Clauses& clauses, const Bits& bits) {
  return block_for_prediction(clauses, bits) == kWideBlock;
}

inline void class_sums(const Clauses& clauses, const Bits& bits, std::span<std::int64_t> sums,
                       Worker& worker) {
  const auto run = is_wide(clauses, bits) ? class_sums_in<WideLanes> : class_sums_in<NarrowLanes>;
  run(clauses, bits, sums, worker);
}

inline void clause_masks(const Clauses& clauses, const Bits& bits, const Grid<Word>& masks,
                         Worker& worker) {
  const auto run =
      is_wide(clauses, bits) ? clause_masks_in<WideLanes> : clause_masks_in<NarrowLanes>;
  run(clauses, bits, masks, worker);
}

inline void clause_outputs(const Clauses& clauses, const Bits& bits, std::span<Word> outputs,
                           Worker& worker) {
  const auto run =
      is_wide(clauses, bits) ? clause_outputs_in<WideLanes> : clause_outputs_in<NarrowLanes>;
  run(clauses, bits, outputs, worker);
}
