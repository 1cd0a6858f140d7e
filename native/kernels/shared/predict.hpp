// Clause outputs and votes of a trained model, a block of rows at a time.
#pragma once

#include "kernels/shared/columns.hpp"

inline Lanes clause_output(std::span<const std::int32_t> literals, const Columns& columns) {
  return literals.empty() ? Lanes{} : columns.all_of(literals);
}

// A sum for each lane, one Lanes per binary digit. A digit keeps one addend waiting and adds two
// at a time, so an addition costs one full adder on average and never branches on the data.
class Tally {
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
  static Lanes full_add(Lanes& digit, const Lanes& a, const Lanes& b) {
    const Lanes odd = a ^ b, carry = (a & b) | (odd & digit);
    digit = digit ^ odd;
    return carry;
  }

  void add_at(std::size_t digit, Lanes lanes) {
    const Word waiting = waiting_digits_;
    waiting_digits_ += Word{1} << digit;
    for (; waiting >> digit & 1; ++digit) {
      lanes = full_add(digits_.bits[digit], waiting_[digit], lanes);
    }
    waiting_[digit] = lanes;
  }

  Tile digits_;
  Lanes waiting_[kWordBits];
  Word waiting_digits_;  // also the total of all |weights|, which bounds every lane's sum
  std::int64_t offset_;
};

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

inline void class_sums(const Voter& voter, const Bits& bits, std::span<std::int64_t> sums,
                       Worker& worker) {
  const std::size_t n_outputs = voter.bias.size();
  std::vector<Tally> tallies(n_outputs);
  for_each_block(bits, worker, [&](std::size_t first, std::size_t n_rows, const Columns& columns) {
    for (Tally& tally : tallies) tally.clear();
    for (std::size_t clause = 0; clause < voter.literals.size(); ++clause) {
      const Lanes output = clause_output(voter.literals[clause], columns);
      for (auto i = voter.outputs.starts[clause]; i < voter.outputs.starts[clause + 1]; ++i) {
        tallies[voter.outputs.items[i]].add(output, voter.weights[i]);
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

inline void clause_outputs(const Lists& literals, const Bits& bits, std::span<Word> outputs,
                           Worker& worker) {
  const std::size_t n_words = ceil_div(literals.size(), kWordBits);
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
