// One row at a time: its bits, and its literals.
#pragma once

#include "kernels/shared/strings.hpp"

struct Row {
  const Word* ones;
  const Word* unknown;  // null when every bit is known

  // The bits whose negation is true, and anything after the last bit.
  Word zeros(std::size_t w) const { return ~(ones[w] | (unknown ? unknown[w] : 0)); }
};

class RowReader {
 public:
  explicit RowReader(const Bits& bits) : bits_(bits), unpacked_(bits.ones ? bits.row_words() : 0) {}

  // Valid until the next call.
  Row operator()(std::size_t row) {
    if (bits_.ones) {
      std::fill(unpacked_.begin(), unpacked_.end(), 0);
      for (const std::size_t bit : (*bits_.ones)[row]) {
        unpacked_[bit / kWordBits] |= Word{1} << bit % kWordBits;
      }
      return {unpacked_.data(), nullptr};
    }
    const std::size_t first = row * bits_.row_words();
    return {&bits_.true_words[first],
            bits_.unknown_words.empty() ? nullptr : &bits_.unknown_words[first]};
  }

 private:
  const Bits& bits_;
  std::vector<Word> unpacked_;
};

// A row's bits, with their negations straight after if the machine has any.
class Literals {
 public:
  explicit Literals(const Machine& machine)
      : n_bits_(machine.n_literals() / (1 + machine.negations)),
        negations_(machine.negations),
        true_(padded_words(2 * n_bits_) + 1),
        real_(true_.size()) {
    for (std::size_t w = 0; w < real_.size(); ++w) real_[w] = first_bits(machine.n_literals(), w);
  }

  void read(const Row& row) {
    StringWriter writer(true_.data());
    writer.append_words(n_bits_, [&](std::size_t w) { return row.ones[w]; });
    if (negations_) writer.append_words(n_bits_, [&](std::size_t w) { return row.zeros(w); });
  }

  Int32s are_true(Uint32s literals) const { return bits_at(true_.data(), literals); }
  Vector true_at(std::size_t w) const { return load(&true_[w]); }
  Vector false_at(std::size_t w) const { return load(&real_[w]) & ~true_at(w); }

 private:
  std::size_t n_bits_;
  bool negations_;
  std::vector<Word> true_, real_;
};

// The rows that a bank visits, in order.
class VisitedRows {
 public:
  VisitedRows(std::span<const std::uint32_t> visits, std::span<const std::int32_t> rows_of_steps)
      : visits_(visits), rows_of_steps_(rows_of_steps) {}

  std::size_t operator[](std::size_t visit) const { return rows_of_steps_[visits_[visit]]; }

  std::vector<std::size_t> block_from(std::size_t first) const {
    std::vector<std::size_t> rows(std::min(kNarrowBlock, visits_.size() - first));
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = (*this)[first + i];
    return rows;
  }

 private:
  std::span<const std::uint32_t> visits_;
  std::span<const std::int32_t> rows_of_steps_;
};
