// Votes added up across lanes.
#pragma once

#include "kernels/shared/lanes.hpp"

// A sum for each lane, one Lanes per binary digit. A digit keeps one addend waiting and adds two
// at a time, so an addition costs one full adder on average and never branches on the data.
template <class Lanes>
class VoteCounts {
 public:
  void clear() {
    std::fill_n(digits_.bits, kWordBits, Lanes{});
    waiting_digits_ = 0;
    offset_ = 0;
  }

  void add(Lanes lanes, std::int64_t weight) {
    if (weight < 0) {  // w * c = w + |w| * (1 - c)
      offset_ += weight;
      lanes = ~lanes;
    }
    for_each_bit(std::abs(weight), 0, [&](std::size_t digit) { add_at(digit, lanes); });
  }

  // Ends the additions; `sum` is valid until the next `clear`.
  void finish() {
    Lanes carry{};
    const std::size_t n_digits = std::bit_width(waiting_digits_);
    for (std::size_t d = 0; d < n_digits; ++d) {
      carry = full_add(digits_.bits[d], waiting_digits_ >> d & 1 ? waiting_[d] : Lanes{}, carry);
    }
    digits_.transpose();
  }

  std::int64_t sum(std::size_t lane) const {
    return static_cast<std::int64_t>(digits_.row(lane)) + offset_;
  }

 private:
  void add_at(std::size_t digit, Lanes lanes) {
    const Word waiting = waiting_digits_;
    waiting_digits_ += Word{1} << digit;
    for (; waiting >> digit & 1; ++digit) {
      lanes = full_add(digits_.bits[digit], waiting_[digit], lanes);
    }
    waiting_[digit] = lanes;
  }

  Tile<Lanes> digits_;
  Lanes waiting_[kWordBits];
  Word waiting_digits_;  // also the total of all |weights|, which bounds every lane's sum
  std::int64_t offset_;
};
