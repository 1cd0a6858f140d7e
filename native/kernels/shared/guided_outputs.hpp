// The clause outputs and scores of a guided machine.
//
// A clause's count of false literals is a sum over the thermometers, of what each adds at the
// row's last true bit. A table holds that for every bit, so a row costs one addition for each
// column and vector of clauses, however many literals the clauses have.
#pragma once

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Int16s = std::int16_t __attribute__((vector_size(kVectorBytes)));
using Uint16s = std::uint16_t __attribute__((vector_size(kVectorBytes)));  // these may wrap

constexpr std::size_t kVectorShorts = kVectorBytes / sizeof(std::int16_t);
constexpr std::size_t kShortVectors = kClausesAtOnce / kVectorShorts;

// Starts at a cache line, so that no vector lies across two.
template <class T>
class Aligned {
 public:
  explicit Aligned(std::size_t size) : cells_(size + kLine / sizeof(T)) {
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(cells_.data()) % kLine;
    first_ = cells_.data() + (kLine - excess) % kLine / sizeof(T);
  }
  Aligned(const Aligned&) = delete;

  T* operator+(std::size_t offset) const { return first_ + offset; }
  T& operator[](std::size_t at) const { return first_[at]; }

 private:
  static constexpr std::size_t kLine = 64;
  std::vector<T> cells_;
  T* first_;
};

template <class Values>
inline Values larger(Values a, Values b) {
  return a > b ? a : b;
}

template <class Values>
inline Values smaller(Values a, Values b) {
  return a < b ? a : b;
}

inline Floats floats(const float* from) { return load<Floats>(from); }

// Of term(j) over the vectors of clauses, in an order that is the same for every vector width.
template <class Term>
[[gnu::always_inline]] inline float sum_of_clauses(std::size_t n_clauses, Term&& term) {
  using Four = float __attribute__((vector_size(16)));
  constexpr std::size_t kLanes = 16, kParts = kLanes / kVectorInts;
  Floats sums[kParts] = {};
  for (std::size_t first = 0; first < n_clauses; first += kClausesAtOnce) {
#pragma GCC unroll 16
    for (std::size_t v = 0; v < kClausesAtOnce / kVectorInts; ++v) {
      sums[v % kParts] += term(first + v * kVectorInts);
    }
  }
  const auto quarter = [&](std::size_t at) __attribute__((always_inline)) {
    const Floats& part = sums[at / kVectorInts];
    at %= kVectorInts;
    return Four{part[at], part[at + 1], part[at + 2], part[at + 3]};
  };
  const Four four = (quarter(0) + quarter(8)) + (quarter(4) + quarter(12));
  return (four[0] + four[2]) + (four[1] + four[3]);
}

class GuidedOutputs {
 public:
  GuidedOutputs(const GuidedMachines& machines, const Thermometers& thermometers)
      : machines_(machines),
        thermometers_(thermometers),
        n_clauses_(machines.n_clauses()),
        table_(thermometers.size() * n_clauses_),
        margins_(n_clauses_),
        left_(n_clauses_),
        inverses_(n_clauses_) {}

  void select(std::size_t machine) {
    tolerances_ = machines_.tolerances[machine].data();
    states_ = machines_.states.data() + machine * thermometers_.size() * 2 * n_clauses_;
    for (std::size_t j = 0; j < n_clauses_; ++j) inverses_[j] = 1.f / tolerances_[j];
    read_states();
  }

  std::int16_t* states() const { return states_; }

  // After the states have changed.
  void read_states() {
    for (std::size_t first = 0; first < n_clauses_; first += kAtOnce * kVectorShorts) {
      read_states(first);
    }
  }

  void outputs(std::span<const std::int32_t> cells, float* __restrict outputs) const {
    const std::size_t n_clauses = n_clauses_;
    for (std::size_t first = 0; first < n_clauses; first += kClausesAtOnce) {
      const std::int16_t* const table = table_ + first * thermometers_.size();
      Uint16s margins[kShortVectors];
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kShortVectors; ++v) {
        margins[v] = load<Uint16s>(margins_ + (first + v * kVectorShorts));
      }
      for (const std::int32_t cell : cells) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kShortVectors; ++v) {
          margins[v] -= load<Uint16s>(table + cell * kClausesAtOnce + v * kVectorShorts);
        }
      }
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kShortVectors; ++v) {
        store(left_ + (first + v * kVectorShorts), larger(Int16s(margins[v]), Int16s{}));
      }
    }
    const std::int16_t* __restrict const left = left_ + 0;
    const float* __restrict const inverses = inverses_ + 0;
    for (std::size_t j = 0; j < n_clauses / kClausesAtOnce * kClausesAtOnce; ++j) {
      outputs[j] = left[j] * inverses[j];
    }
  }

  // Where a table by bit has a clause: each 64 clauses have a table of their own.
  std::size_t place(std::size_t clause) const {
    const std::size_t within = clause % kClausesAtOnce;
    return (clause - within) * thermometers_.size() + within;
  }

 private:
  static constexpr std::size_t kAtOnce = 2;  // vectors whose sums fit in the registers

  void read_states(std::size_t first) {
    const std::size_t n_bits = thermometers_.size(), n_clauses = n_clauses_;
    const bool* const is_first = thermometers_.is_first.data();
    const std::uint8_t* const doublings = thermometers_.doublings.data();
    const std::int16_t* states = states_ + first;
    std::int16_t* const table = table_ + place(first);
    Uint16s false_at_zero[kAtOnce] = {}, run[kAtOnce] = {};
    Int16s length[kAtOnce] = {};
    for (std::size_t bit = 0; bit < n_bits; ++bit, states += 2 * n_clauses) {
      const int shift = kLevelBits - doublings[bit];
      const Uint16s continues = Uint16s{} + std::uint16_t(is_first[bit] - 1);
#pragma GCC unroll 2
      for (std::size_t v = 0; v < kAtOnce; ++v) {
        const std::int16_t* const own = states + v * kVectorShorts;
        const Int16s plain = larger((load<Int16s>(own) >> shift) + 1, Int16s{});
        const Int16s negated = larger((load<Int16s>(own + n_clauses) >> shift) + 1, Int16s{});
        length[v] = smaller(length[v] + plain + negated, Int16s{} + kMostLiterals);
        false_at_zero[v] += Uint16s(plain);
        run[v] = (run[v] & continues) + Uint16s(negated - plain);
        store(table + bit * kClausesAtOnce + v * kVectorShorts, run[v]);
      }
    }
    for (std::size_t i = 0; i < kAtOnce * kVectorShorts; ++i) {
      const std::size_t v = i / kVectorShorts, lane = i % kVectorShorts;
      margins_[first + i] = tolerances_[first + i] - false_at_zero[v][lane];
      if (length[v][lane] < kMostLiterals) continue;
      margins_[first + i] = 0;
      for (std::size_t bit = 0; bit < n_bits; ++bit) table[bit * kClausesAtOnce + i] = 0;
    }
  }

  const GuidedMachines& machines_;
  const Thermometers& thermometers_;
  const std::size_t n_clauses_;
  const std::int16_t* tolerances_ = nullptr;
  std::int16_t* states_ = nullptr;
  Aligned<std::int16_t> table_;    // how many more literals are false than on a row of zeros
  Aligned<std::int16_t> margins_;  // what such a row leaves of the tolerance
  Aligned<std::int16_t> left_;
  Aligned<float> inverses_;
};

inline void weighted_sums(const float* weights, const float* outputs, std::size_t n_clauses,
                          std::span<const float> bias, float* scores) {
  for (std::size_t k = 0; k < bias.size(); ++k, weights += n_clauses) {
    const auto vote = [&](std::size_t j) { return floats(weights + j) * floats(outputs + j); };
    scores[k] = sum_of_clauses(n_clauses, vote) + bias[k];
  }
}

inline void guided_scores(const GuidedScoring& job, Worker& worker) {
  const GuidedMachines& machines = job.machines;
  const std::size_t n_clauses = machines.n_clauses(), n_weights = n_clauses * machines.n_outputs();
  GuidedOutputs clauses(machines, job.thermometers);
  const Aligned<float> outputs(n_clauses);
  for (std::size_t machine; worker.take(machine);) {
    clauses.select(machine);
    std::size_t line = job.chosen.starts[machine];
    for (const std::int32_t row : job.chosen[machine]) {
      clauses.outputs(job.cells[row], outputs + 0);
      weighted_sums(machines.weights.data() + machine * n_weights, outputs + 0, n_clauses,
                    machines.bias[machine], job.scores[line++].data());
      worker.report(n_weights + n_clauses * job.cells[row].size() / 4);
    }
  }
}
