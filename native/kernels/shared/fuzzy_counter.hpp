// The output of a fuzzy clause on a block of rows, counted with carry-save adders.
#pragma once

#include "kernels/shared/columns.hpp"

class FuzzyCounter {
 public:
  // One Lanes per binary digit, valid until the next call. The count starts, in two's complement,
  // as if every literal were false; each true one adds 1.
  std::span<const Lanes> output(std::span<const std::int32_t> literals, std::int32_t tolerance,
                                const Columns& columns) {
    const std::int64_t n = literals.size(), start = tolerance - n;
    const std::size_t sign = std::bit_width(Word(std::max<std::int64_t>({n, tolerance, kRun})));
    for (std::size_t d = 0; d <= sign; ++d) digits_[d] = start >> d & 1 ? ~Lanes{} : Lanes{};
    Lanes low[kRunDigits];
    std::copy_n(digits_, kRunDigits, low);
    const auto add_run = [&](const auto column_at) {
      Lanes carry = carry_of<kRunDigits>(low, 0, column_at);
      for (std::size_t d = kRunDigits; d <= sign; ++d) {
        const Lanes digit = digits_[d];
        digits_[d] = digit ^ carry;
        carry = carry & digit;
      }
    };
    std::int64_t first = 0;
    for (; first + kRun <= n; first += kRun) {
      add_run([&](std::int64_t i) -> const Lanes& { return columns[literals[first + i]]; });
    }
    add_run([&](std::int64_t i) { return first + i < n ? columns[literals[first + i]] : Lanes{}; });
    std::copy_n(low, kRunDigits, digits_);
    const std::size_t n_digits = std::bit_width(Word(tolerance));
    for (std::size_t d = 0; d < n_digits; ++d) digits_[d] = digits_[d] & ~digits_[sign];
    return {digits_, n_digits};
  }

 private:
  static constexpr std::size_t kRunDigits = 4;
  static constexpr std::int64_t kRun = 1 << kRunDigits;

  // Adds 2^kDigits columns to the low digits, and returns the carry out of them.
  template <std::size_t kDigits, class ColumnAt>
  [[gnu::always_inline]] static Lanes carry_of(Lanes* low, std::int64_t first,
                                               const ColumnAt& column_at) {
    if constexpr (kDigits == 0) {
      return column_at(first);
    } else {
      const Lanes a = carry_of<kDigits - 1>(low, first, column_at);
      const Lanes b = carry_of<kDigits - 1>(low, first + (1 << (kDigits - 1)), column_at);
      return full_add(low[kDigits - 1], a, b);
    }
  }

  Lanes digits_[kWordBits];
};
