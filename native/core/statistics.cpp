#include "core/statistics.hpp"

#include "core/checks.hpp"

namespace tsetlin {
namespace {

constexpr const char* kMismatch = "the arrays do not match in shape";

}  // namespace

void clause_masks(const Kernel& kernel, const Threads& threads, const Clauses& clauses,
                  const Bits& bits, const Grid<Word>& masks) {
  check_clauses(clauses, bits);
  require(masks.n_rows == clauses.size() && masks.width == ceil_div(bits.n_rows, kWordBits),
          kMismatch);
  run_tasks(count_blocks(clauses, bits), threads,
            [&](Worker& worker) { kernel.clause_masks(clauses, bits, masks, worker); });
}

void masked_sums(const Kernel& kernel, const Threads& threads, const Masks& masks,
                 const Grid<const double>& values, const Grid<double>& sums) {
  check_masks(masks, values.width);
  require(sums.n_rows == masks.n_rows && sums.width == values.n_rows, kMismatch);
  run_tasks(masks.n_rows, threads,
            [&](Worker& worker) { kernel.masked_sums(masks, values, sums, worker); });
}

void add_scores(const Kernel& kernel, const Threads& threads, const Masks& masks,
                const Grid<const double>& weights, const Grid<double>& scores) {
  check_masks(masks, scores.width);
  require(weights.n_rows == masks.n_rows && weights.width == scores.n_rows, kMismatch);
  run_tasks(scores.n_rows, threads,
            [&](Worker& worker) { kernel.add_scores(masks, weights, scores, worker); });
}

void histogram(const Kernel& kernel, const Threads& threads, const Histogram& job) {
  const std::size_t n_rows = job.channels.n_rows, n_masks = job.masks.n_rows;
  check_masks(job.masks, n_rows);
  require(n_masks > 0 && job.sums.n_rows > 0 && job.sums.n_rows % n_masks == 0 &&
              job.cells.size() == n_rows && job.sums.width == job.channels.width &&
              job.sums.width % kHistogramPadding == 0,
          kMismatch);
  check_ragged(job.cells, job.sums.n_rows / n_masks, "a row names a cell that is not there");
  run_tasks(n_masks, threads, [&](Worker& worker) { kernel.histogram(job, worker); });
}

}  // namespace tsetlin
