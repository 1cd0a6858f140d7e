// Clauses laid out to be tested on all patches of one image, in training and in prediction.
#pragma once

#include "kernels/shared/patch_columns.hpp"

// A clause is cut into runs of literals. All clauses take their first run, those still in doubt
// their second, and so on; so no branch depends on whether one clause fires.
class PatchClauses {
 public:
  PatchClauses(const Patches& patches, std::size_t n_clauses)
      : patches_(patches),
        columns_(patches),
        runs_(1, std::vector<Run>(n_clauses, blank_run())),
        n_runs_(n_clauses, 1),
        fires_(ceil_div(n_clauses, kWordBits) * kWordBits),
        matches_(columns_.n_blocks()) {}

  // Of the literals that bound the position on one side, only the tightest is kept.
  template <class Literal>
  void set(std::size_t clause, std::span<const Literal> literals) {
    const std::size_t n_bits = patches_.n_bits(), n_position_bits = patches_.n_position_bits();
    const std::size_t n_row_bits = patches_.n_rows() - 1, none = columns_.always();
    std::size_t after_lowest[2] = {0, 0}, highest[2] = {none, none}, n = 0;
    kept_.resize(std::max(kept_.size(), literals.size() + 4 + kRun));
    for (const std::size_t literal : literals) {
      const bool negated = literal >= n_bits;
      const std::size_t bit = literal - negated * n_bits, axis = bit >= n_row_bits;
      const bool is_pixel = bit >= n_position_bits;
      kept_[n] = literal;
      n += is_pixel;
      after_lowest[axis] = std::max(after_lowest[axis], (literal + 1) * !(is_pixel | negated));
      highest[axis] = std::min(highest[axis], (is_pixel | !negated) ? none : literal);
    }
    // The bounds go first, as they rule out the most patches.
    std::size_t first = 0;
    const auto put_first = [&](std::size_t literal) {
      kept_[n++] = kept_[first];
      kept_[first++] = literal;
    };
    for (const std::size_t axis : {0, 1}) {
      if (after_lowest[axis]) put_first(after_lowest[axis] - 1);
      if (highest[axis] != none) put_first(highest[axis]);
    }
    std::fill_n(&kept_[n], kRun, none);
    n_runs_[clause] = std::max<std::size_t>(1, ceil_div(n, kRun));
    while (runs_.size() < n_runs_[clause]) runs_.emplace_back(n_runs_.size());
    for (std::size_t depth = 0; depth < n_runs_[clause]; ++depth) {
      for (std::size_t k = 0; k < kRun; ++k) {
        runs_[depth][clause][k] = kept_[depth * kRun + k] * sizeof(Lanes);
      }
    }
  }

  // Sets the bits of those of the `allowed` clauses that hold on some patch of the image.
  void look(const Word* image, const Word* allowed, Word* firing, Worker& worker) {
    columns_.load(image);
    std::fill(fires_.begin(), fires_.end(), 0);
    for (std::size_t block = 0; block < columns_.n_blocks(); ++block) {
      for (std::size_t first = 0; first < n_runs_.size(); first += kGroup) {
        test_group(columns_.block(block), first, std::min(kGroup, n_runs_.size() - first));
      }
      worker.report((n_runs_.size() * kRun + patches_.n_bits()) * kLaneWords);
    }
    for (std::size_t w = 0; w * kWordBits < fires_.size(); ++w) {
      firing[w] = allowed[w] & bytes_from(&fires_[w * kWordBits], 1);
    }
  }

  // Writes the bits of a patch on which the clause holds: number choose(n) of the n there are.
  template <class Choose>
  void write_match(std::size_t clause, Choose&& choose, Word* bits) {
    std::size_t n_matches = 0;
    for (std::size_t block = 0; block < matches_.size(); ++block) {
      Lanes lanes = ~Lanes{};
      for (std::size_t depth = 0; depth < n_runs_[clause]; ++depth) {
        lanes = all_of(columns_.block(block), runs_[depth][clause], lanes);
      }
      matches_[block] = lanes;
      for (std::size_t w = 0; w < kLaneWords; ++w) n_matches += std::popcount(lanes.word(w));
    }
    std::size_t to_skip = choose(n_matches);
    for (std::size_t w = 0;; ++w) {
      Word word = matches_[w / kLaneWords].word(w % kLaneWords);
      const std::size_t n = std::popcount(word);
      if (to_skip < n) {
        while (to_skip--) word &= word - 1;
        return columns_.write_bits(w * kWordBits + std::countr_zero(word), bits);
      }
      to_skip -= n;
    }
  }

 private:
  static constexpr std::size_t kRun = 8, kGroup = 128;

  using Run = std::array<std::uint32_t, kRun>;  // where its columns are, in bytes

  Run blank_run() const {
    Run run;
    run.fill(columns_.always() * sizeof(Lanes));
    return run;
  }

  static Lanes all_of(const Lanes* columns, const Run& run, Lanes lanes) {
    for (const std::uint32_t at : run) {
      lanes = lanes & *reinterpret_cast<const Lanes*>(reinterpret_cast<const char*>(columns) + at);
    }
    return lanes;
  }

  void test_group(const Lanes* columns, std::size_t first, std::size_t n_clauses) {
    std::uint32_t in_doubt[kGroup];
    Lanes so_far[kGroup];
    std::size_t n_left = 0;
    std::uint8_t* const fires = fires_.data();
    const std::uint32_t* const n_runs = n_runs_.data();
    const auto test = [&](const Run* runs, std::size_t depth, std::size_t clause, Lanes lanes) {
      lanes = all_of(columns, runs[clause], lanes);
      const bool holds = any(lanes), goes_on = depth + 1 < n_runs[clause];
      fires[clause] |= holds & !goes_on;
      in_doubt[n_left] = clause;
      so_far[n_left] = lanes;
      n_left += holds & goes_on;
    };
    const Run* runs = runs_[0].data();
    for (std::size_t i = 0; i < n_clauses; ++i) test(runs, 0, first + i, ~Lanes{});
    for (std::size_t depth = 1; n_left; ++depth) {
      const std::size_t n = n_left;
      n_left = 0;
      runs = runs_[depth].data();
      for (std::size_t i = 0; i < n; ++i) test(runs, depth, in_doubt[i], so_far[i]);
    }
  }

  const Patches patches_;
  PatchColumns columns_;
  std::vector<std::vector<Run>> runs_;  // by depth, then clause
  std::vector<std::uint32_t> n_runs_, kept_;
  std::vector<std::uint8_t> fires_;
  std::vector<Lanes> matches_;
};
