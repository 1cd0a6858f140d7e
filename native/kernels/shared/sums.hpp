// Sums of real numbers over packed clause outputs: all that fitting a rule model needs.
// Each sum is taken in row order, so the result is the same on every kernel and thread count.
#pragma once

template <class Visit>
inline void for_each_row(std::span<const Word> mask, Visit&& visit) {
  for (std::size_t w = 0; w < mask.size(); ++w) for_each_bit(mask[w], w * kWordBits, visit);
}

inline double sum_over(std::span<const Word> mask, const double* values) {
  double total = 0;
  for (std::size_t w = 0; w < mask.size(); ++w) {
    double part = 0;  // a sum per word, so that words need not wait for each other
    for_each_bit(mask[w], w * kWordBits, [&](std::size_t row) { part += values[row]; });
    total += part;
  }
  return total;
}

inline void masked_sums(const Masks& masks, const Grid<const double>& values,
                        const Grid<double>& sums, Worker& worker) {
  for (std::size_t j; worker.take(j);) {
    for (std::size_t k = 0; k < values.n_rows; ++k)
      sums[j][k] = sum_over(masks[j], values[k].data());
    worker.report(values.cells.size() / 8);
  }
}

inline void add_scores(const Masks& masks, const Grid<const double>& weights,
                       const Grid<double>& scores, Worker& worker) {
  for (std::size_t k; worker.take(k);) {
    double* score = scores[k].data();
    for (std::size_t j = 0; j < masks.n_rows; ++j) {
      const double weight = weights[j][k];
      if (weight != 0) for_each_row(masks[j], [&](std::size_t row) { score[row] += weight; });
      worker.report(scores.width / 8);
    }
  }
}

inline void histogram(const Histogram& job, Worker& worker) {
  constexpr std::size_t kAtOnce = std::min(kVectorWords, kHistogramPadding);
  using Doubles = double __attribute__((vector_size(kAtOnce * sizeof(double))));
  const std::size_t width = job.sums.width;
  for (std::size_t j; worker.take(j);) {
    double* own = job.sums[j * (job.sums.n_rows / job.masks.n_rows)].data();
    for_each_row(job.masks[j], [&](std::size_t row) {
      const auto cells = job.cells[row];
      for (std::size_t c = 0; c < width; c += kAtOnce) {
        const auto added = load<Doubles>(job.channels[row].data() + c);
        for (const std::int32_t cell : cells) {
          double* sums = own + cell * width + c;
          store(sums, load<Doubles>(sums) + added);
        }
      }
    });
    worker.report(width * job.cells.items.size() / 8);
  }
}
