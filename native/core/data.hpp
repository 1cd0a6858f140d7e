// Views of the arrays that Python owns. Each mirrors the Python class of the same name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace tsetlin {

using Word = std::uint64_t;
inline constexpr std::size_t kWordBits = 64;

constexpr std::size_t ceil_div(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

struct Bits {
  std::span<const Word> true_words;
  std::span<const Word> unknown_words;  // empty when every bit is known
  std::size_t n_rows, n_bits;

  std::size_t row_words() const { return ceil_div(n_bits, kWordBits); }
};

struct Machine {
  std::span<std::uint8_t> states;      // banks x clauses x literals
  std::span<std::int32_t> weights;     // banks x clauses
  std::span<std::int32_t> thresholds;  // banks
  std::span<const std::int8_t> polarity;
  int n_states;

  std::size_t n_banks() const { return thresholds.size(); }
  std::size_t n_clauses() const { return polarity.size(); }
};

enum class Selection { kProportional, kMistakes, kMargin, kAlways, kRegression };

struct Learning {
  std::int64_t vote_target;
  std::int64_t coin_chance;  // 1/s, in the units of stream.hpp
  bool boost, weighted;
  std::optional<std::size_t> max_literals;
  std::optional<std::int32_t> weight_floor;
  bool learn_threshold;
  Selection selection;
  bool frozen;
};

struct Schedule {
  std::span<const std::int32_t> banks, rows;  // one entry per step, like `targets`
  std::span<const std::int32_t> targets;
  std::span<const Word> keys;    // banks
  std::span<const bool> active;  // banks x clauses
};

// One step of a schedule, as its bank sees it.
struct Event {
  std::int32_t row;
  std::int32_t target;
};

// Compressed sparse rows: row i holds the entries from starts[i] up to starts[i + 1].
struct Lists {
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> items;

  std::size_t size() const { return starts.size() - 1; }
  std::span<const std::int32_t> operator[](std::size_t i) const {
    return items.subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

struct Voter {
  Lists literals;                         // per clause
  Lists outputs;                          // per clause, the outputs that it votes on
  std::span<const std::int32_t> weights;  // parallel to outputs.items
  std::span<const std::int32_t> bias;     // per output
};

template <class T>
struct Grid {
  std::span<T> cells;
  std::size_t n_rows, width;

  std::span<T> operator[](std::size_t row) const { return cells.subspan(row * width, width); }
};

// For each clause, a bit per row of the data.
using Masks = Grid<const Word>;

struct Descent {
  Masks masks;
  Grid<const double> gradients, hessians;  // outputs x rows
  Grid<double> weights;                    // clauses x outputs
  std::span<const std::int8_t> signs;
  std::span<const double> penalties;
  std::size_t n_sweeps;
  std::span<double> intercept_steps;
};

// The width of a histogram's sums is a multiple of this, so that any kernel adds whole vectors.
inline constexpr std::size_t kHistogramPadding = 4;

struct Histogram {
  std::span<const Word> mask;
  Lists cells;                   // per row
  Grid<const double> gradients;  // outputs x rows
  std::span<const double> hessian;
  Grid<const Word> firing;  // per row, a bit per clause
  Grid<double> sums;        // cells x channels
};

}  // namespace tsetlin
