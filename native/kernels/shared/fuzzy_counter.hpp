// A fuzzy clause on a block of rows. Its slack is the tolerance less its false literals, held as a
// Lanes for each binary digit, in two's complement. Its output is the slack, and at least 0.
#pragma once

#include "kernels/shared/columns.hpp"

constexpr std::size_t kLowDigits = 4, kCountedAtOnce = 1 << kLowDigits;

inline std::size_t slack_digits(std::size_t n_literals, std::size_t tolerance) {
  return std::bit_width(std::max({n_literals, tolerance, kCountedAtOnce})) + 1;
}

// Adds 1 to a number on some lanes, or with kDown takes 1 from it.
template <bool kDown, class Lanes>
inline void count_one(std::span<Lanes> digits, Lanes carry) {
  for (Lanes& digit : digits) {
    const Lanes before = digit;
    digit = before ^ carry;
    carry = carry & (kDown ? ~before : before);
  }
}

// Adds 2^kDigits columns to the low digits by carry-save adders, and returns the carry out of them.
template <std::size_t kDigits, class Lanes, class ColumnAt>
inline Lanes carry_of(Lanes* low, std::size_t first, const ColumnAt& column_at) {
  if constexpr (kDigits == 0) {
    return column_at(first);
  } else {
    const Lanes a = carry_of<kDigits - 1>(low, first, column_at);
    const Lanes b = carry_of<kDigits - 1>(low, first + (1 << (kDigits - 1)), column_at);
    return full_add(low[kDigits - 1], a, b);
  }
}

// The count starts as if every literal were false, and each true one adds 1.
template <class Lanes>
[[gnu::flatten]] void count_slack(std::span<const std::int32_t> literals, std::int64_t tolerance,
                                  const Columns<Lanes>& columns, std::span<Lanes> slack) {
  const std::size_t n = literals.size();
  const std::int64_t start = tolerance - static_cast<std::int64_t>(n);
  const auto first_digit = [&](std::size_t d) { return Lanes::all(start >> d & 1); };
  const std::span<Lanes> high = slack.subspan(kLowDigits);
  for (std::size_t d = 0; d < high.size(); ++d) high[d] = first_digit(kLowDigits + d);
  Lanes low[kLowDigits];
  for (std::size_t d = 0; d < kLowDigits; ++d) low[d] = first_digit(d);
  const Lanes* const by_literal = &columns[0];
  std::size_t first = 0;
  for (; first + kCountedAtOnce <= n; first += kCountedAtOnce) {
    const auto column_at = [&](std::size_t i) { return by_literal[literals[i]]; };
    count_one<false>(high, carry_of<kLowDigits>(low, first, column_at));
  }
  if (first < n) {
    const auto column_at = [&, never = columns.never()](std::size_t i) {
      const std::size_t literal = literals[std::min(i, n - 1)];
      return by_literal[literal ^ ((literal ^ never) & -std::size_t{i >= n})];
    };
    count_one<false>(high, carry_of<kLowDigits>(low, first, column_at));
  }
  for (std::size_t d = 0; d < kLowDigits; ++d) slack[d] = low[d];
}

template <class Lanes>
inline Lanes output_digit(std::span<Lanes> slack, std::size_t d) {
  return slack[d] & ~slack.back();
}
