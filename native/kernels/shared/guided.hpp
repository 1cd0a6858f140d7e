// Trains guided machines, as _engines/guided_reference.py states it.
//
// Feedback goes to every false literal, which is half of them. It is noted only at the row's last
// true bit of each thermometer. At the end of a batch, sums along the thermometers give each
// automaton its share.
#pragma once

#include "kernels/shared/guided_outputs.hpp"

inline float short_exp(float x) {
  x = (x > -20.f ? x : -20.f) * (1.f / 32);
  float power = 1 + x * (1 + x * (0.5f + x * (float(1. / 6) + x * float(1. / 24))));
  for (int i = 0; i < 5; ++i) power *= power;
  return power;
}

constexpr float kLargestLog = 12, kLargestStep = 16;

inline float within(float x, float most) { return x > most ? most : larger(x, -most); }

inline void invert_link(Link link, float* __restrict scores, std::size_t n_outputs) {
  if (link == Link::kLogit) {
    for (std::size_t k = 0; k < n_outputs; ++k) {
      const float odds = short_exp(-std::abs(scores[k]));
      const float numerators[] = {1, odds};  // a branch would be mispredicted
      scores[k] = numerators[scores[k] < 0] / (odds + 1);
    }
  } else if (link == Link::kSoftmax) {
    float top = scores[0], total = 0;
    for (std::size_t k = 1; k < n_outputs; ++k) top = larger(top, scores[k]);
    for (std::size_t k = 0; k < n_outputs; ++k) scores[k] = short_exp(scores[k] - top);
    for (std::size_t k = 0; k < n_outputs; ++k) total += scores[k];
    const float inverse = 1 / total;
    for (std::size_t k = 0; k < n_outputs; ++k) scores[k] *= inverse;
  }
}

// Downhill, for what `invert_link` left: under a log link, that is still the score.
inline float gradient_of(const GuidedParameters& parameters, float target, float mean,
                         float factor) {
  if (parameters.link == Link::kLog) {
    const float score = within(mean, kLargestLog), excess = target * short_exp(-score) - 1;
    return within(factor * excess * short_exp(float(2 - parameters.power) * score), kLargestStep);
  }
  if (parameters.quantile > 0) return float(parameters.quantile) - float(target < mean);
  return target - mean;
}

// With kClauses, a machine has that many, and the compiler unrolls the loops over them.
template <std::size_t kClauses>
class GuidedTrainer {
 public:
  GuidedTrainer(const GuidedTraining& job, Worker& worker)
      : job_(job),
        worker_(worker),
        n_bits_(job.thermometers.size()),
        n_outputs_(job.machines.n_outputs()),
        clauses_(job.machines, job.thermometers),
        pending_(n_bits_ * n_clauses()),
        all_pending_(n_clauses()),
        steps_(n_clauses()),
        short_signs_(n_clauses()),
        n_active_(n_clauses()),
        weights_(n_outputs_ * n_clauses()),
        means_(n_clauses()),
        signs_(n_clauses()),
        outputs_(n_clauses()),
        centred_(n_clauses()),
        pulls_(n_clauses()),
        gradient_(n_outputs_),
        bias_(n_outputs_),
        moved_(n_outputs_),
        is_true_(n_bits_),
        forgetting_(n_bits_),
        forgotten_(n_bits_) {}

  void train(std::size_t machine) {
    // On copies: they are aligned, and share no cache line with another thread's machine.
    const GuidedMachines& all = job_.machines;
    const std::size_t n_weights = n_outputs_ * n_clauses();
    const std::pair<float*, std::span<float>> copies[] = {
        {weights_ + 0, all.weights.subspan(machine * n_weights, n_weights)},
        {means_ + 0, all.mean_outputs.subspan(machine * n_clauses(), n_clauses())},
        {bias_ + 0, all.bias[machine]},
        {running_, all.running.subspan(machine * kRunning, kRunning)}};
    for (const auto& [copy, own] : copies) std::ranges::copy(own, copy);
    has_signs_ = false;
    for (std::size_t j = 0; j < n_clauses(); ++j) {
      signs_[j] = short_signs_[j] = all.signs[machine * n_clauses() + j];
      has_signs_ |= short_signs_[j] != 0;
    }
    machine_ = machine;
    clauses_.select(machine);
    for (std::size_t epoch = job_.epochs.first; epoch < job_.epochs.end; ++epoch) {
      key_ = stream::derive(stream::derive(all.keys[machine], job_.epochs.round), epoch);
      draw_order();
      if (!order_.empty()) run_epoch(epoch);
    }
    for (const auto& [copy, own] : copies) std::copy_n(copy, own.size(), own.data());
  }

 private:
  enum Label : std::uint64_t { kVisits, kOrder, kSteps, kForgetting, kStart, kSkips };
  enum Running { kNorm, kCurvature, kPull, kSeen, kRunning };
  static constexpr float kMeanRate = 0.004f, kNormRate = 0.01f, kCurvatureRate = 0.001f;
  static constexpr float kPullRows = 4000, kTiny = 1e-9f;
  static constexpr float kLeastCurvature = 0.01f, kLeastGradient = 0.01f;
  static constexpr float kMostNeglect = 32, kLeastUse = 1e-30f;
  static constexpr std::size_t kRowsAhead = 4;

  std::size_t n_clauses() const {
    return kClauses ? kClauses : job_.machines.n_clauses() / kClausesAtOnce * kClausesAtOnce;
  }

  static double uniform(stream::Key key, std::size_t index) {
    return stream::draw(key, index) / double(stream::kCertain);
  }

  static float in_256ths(stream::Key key, std::size_t index) {
    return int(stream::below(256, key, index)) / 256.f;
  }

  void draw_order() {
    const std::span<const float> visits = job_.rows.visits;
    is_held_out_.assign(visits.size(), false);
    for (const std::int32_t row : job_.rows.held_out[machine_]) is_held_out_[row] = true;
    const stream::Key for_visits = stream::derive(key_, kVisits);
    const stream::Key for_order = stream::derive(key_, kOrder);
    order_.clear();
    for (std::size_t row = 0; row < visits.size(); ++row) {
      const int count = is_held_out_[row] ? 0 : int(visits[row] + uniform(for_visits, row));
      for (int i = 0; i < count; ++i) order_.push_back(row);
    }
    for (std::size_t at = 1; at < order_.size(); ++at) {
      std::swap(order_[at], order_[stream::below(at + 1, for_order, at)]);
    }
  }

  void run_epoch(std::size_t epoch) {
    const std::size_t n_steps = order_.size(), size = job_.parameters.batch_size;
    errors_.assign(n_steps, 1);
    set_forgetting();
    std::fill_n(n_active_ + 0, n_clauses(), 0);
    if (job_.epochs.round == 0 && epoch == 0) start_clauses(1, 0);
    std::fill_n(n_active_ + 0, n_clauses(), 0);
    for (std::size_t first = 0; first < n_steps; first += size) {
      const double left = 1 - (epoch + double(first) / n_steps) / job_.epochs.n_in_round;
      const std::size_t end = std::min(first + size, n_steps);
      for (std::size_t step = first; step < end; ++step) {
        prefetch(step);
        learn(step, left);
      }
      end_batch(first, left * (end - first) / n_steps);
      worker_.report(n_clauses() * (n_bits_ + size * n_outputs_));
    }
    if (4 * (epoch + 1) <= 3 * job_.epochs.n_in_round) {
      start_clauses(job_.parameters.least_active, 1);
    }
  }

  void set_forgetting() {
    const auto& [is_first, doublings, directions] = job_.thermometers;
    const GuidedParameters& parameters = job_.parameters;
    std::vector<float> uses(std::ranges::count(is_first, true));
    float bar = 0;
    if (uses.size() > parameters.n_favoured) {
      measure(uses);
      std::vector<float> ranked = uses;
      const auto last = ranked.end() - parameters.n_favoured;
      std::ranges::nth_element(ranked, last);
      bar = *last;
    }
    for (std::size_t bit = 0, run = 0; bit < n_bits_; ++bit) {
      run += is_first[bit];
      const float ratio = std::clamp(bar / (uses[run - 1] + kLeastUse), 1.f, kMostNeglect);
      const float share = (ratio - 1) / (kMostNeglect - 1);
      forgetting_[bit] =
          (parameters.forgetting + parameters.neglect * share) / (1 << doublings[bit]);
    }
  }

  // How much the scores depend on each thermometer.
  void measure(std::span<float> uses) const {
    const auto& [is_first, doublings, directions] = job_.thermometers;
    const std::size_t n = n_clauses();
    const Aligned<float> influence(n);
    const Aligned<std::int32_t> included(n);
    for (std::size_t j = 0; j < n; ++j) {
      const float tolerance = job_.machines.tolerances[machine_][j];
      float size = 0;
      for (std::size_t k = 0; k < n_outputs_; ++k)
        size += weights_[k * n + j] * weights_[k * n + j];
      influence[j] = size * means_[j] / (tolerance * tolerance);
    }
    for (std::size_t bit = 0, run = 0; bit < n_bits_; ++bit) {
      const std::int16_t* __restrict const states = clauses_.states() + bit * 2 * n;
      std::int32_t* __restrict const counts = included + 0;
      const int shift = kLevelBits - doublings[bit];
      for (std::size_t j = 0; j < n; ++j) {
        counts[j] += larger((states[j] >> shift) + 1, 0) + larger((states[n + j] >> shift) + 1, 0);
      }
      if (bit + 1 < n_bits_ && !is_first[bit + 1]) continue;
      uses[run++] = sum_of_clauses(n, [&](std::size_t j) {
        const Floats count = __builtin_convertvector(load<Int32s>(counts + j), Floats);
        return count * count * floats(influence + j);
      });
      std::fill_n(counts, n, 0);
    }
  }

  // Rows come in a random order, and a large table is not in the cache.
  void prefetch(std::size_t step) const {
    if (step + 2 * kRowsAhead >= order_.size()) return;
    const GuidedRows& rows = job_.rows;
    prefetch_line(&rows.cells.starts[order_[step + 2 * kRowsAhead]]);
    const std::uint32_t row = order_[step + kRowsAhead];
    prefetch_line(rows.targets[row].data());
    const auto cells = rows.cells[row];
    prefetch_line(cells.data());
    prefetch_line(cells.data() + cells.size() / 2);
    prefetch_line(cells.data() + cells.size());
  }

  void learn(std::size_t step, double left) {
    const GuidedParameters& parameters = job_.parameters;
    const std::size_t row = order_[step], n = n_clauses(), n_outputs = n_outputs_;
    const auto cells = job_.rows.cells[row];
    float *const outputs = outputs_ + 0, *const centred = centred_ + 0, *const means = means_ + 0;
    float *const gradient = gradient_ + 0, *const pulls = pulls_ + 0, *const bias = bias_ + 0;
    clauses_.outputs(cells, outputs);
    weighted_sums(weights_ + 0, outputs, n, {bias, n_outputs}, gradient);
    invert_link(parameters.link, gradient, n_outputs);

    const float norm = 1 + sum_of_clauses(n, [&](std::size_t j) {
                         const Floats output = floats(outputs + j), before = floats(means + j);
                         const Floats mean = before + kMeanRate * (output - before),
                                      own = output - mean;
                         store(means + j, mean);
                         store(centred + j, own);
                         store(pulls + j, Floats{});
                         return own * own;
                       });
    const float along_means =
        sum_of_clauses(n, [&](std::size_t j) { return floats(centred + j) * floats(means + j); });
    running_[kNorm] += kNormRate * (norm - running_[kNorm]);
    float rate = float(parameters.learning_rate * left) / larger(running_[kNorm], norm * 0.5f);
    if (parameters.link == Link::kLogit) {
      float curvature = 0;
      for (std::size_t k = 0; k < n_outputs; ++k) curvature += gradient[k] * (1 - gradient[k]);
      running_[kCurvature] += kCurvatureRate * (curvature / int(n_outputs) - running_[kCurvature]);
      rate /= running_[kCurvature] + kLeastCurvature;
    }

    const float* const targets = job_.rows.targets[row].data();
    const bool has_classes = parameters.link == Link::kLogit || parameters.link == Link::kSoftmax;
    const float least = has_classes ? kLeastGradient : 0;
    const float bar = least * float(uniform(stream::derive(key_, kSkips), step));
    std::uint32_t* const moved = moved_ + 0;
    std::size_t n_moved = 0;
    for (std::size_t k = 0; k < n_outputs; ++k) {
      gradient[k] = gradient_of(parameters, targets[k], gradient[k], job_.rows.factors[row]);
      moved[n_moved] = k;
      n_moved += std::abs(gradient[k]) > bar;
    }
    float error = 0;
    for (const std::size_t k : std::span(moved, n_moved)) {
      float* const weights = weights_ + k * n;
      const float own = std::copysign(larger(std::abs(gradient[k]), least), gradient[k]);
      const float size = rate * own;
      for (std::size_t j = 0; j < n; j += kVectorInts) {
        const Floats weight = floats(weights + j);
        store(pulls + j, floats(pulls + j) + weight * own);
        store(weights + j, weight + size * floats(centred + j));
      }
      if (has_signs_) keep_signs(weights);
      bias[k] += size * (1 - along_means);
      error += std::abs(own);
    }
    errors_[step] = error;
    give_feedback(cells, step, left, n_moved > 0);
  }

  void keep_signs(float* weights) const {
    for (std::size_t j = 0; j < n_clauses(); j += kVectorInts) {
      const Floats weight = floats(weights + j);
      store(weights + j, weight * floats(signs_ + j) < 0 ? Floats{} : weight);
    }
  }

  void give_feedback(std::span<const std::int32_t> cells, std::size_t step, double left,
                     bool has_gradient) {
    const std::size_t n = n_clauses();
    float* __restrict const pulls = pulls_ + 0;
    const float* const outputs = outputs_ + 0;
    std::int32_t* const n_active = n_active_ + 0;
    int count = 0;
    const float total = sum_of_clauses(n, [&](std::size_t j) {
      const Int32s is_active = floats(outputs + j) > 0, pull = load<Int32s>(pulls + j) & is_active;
      store(pulls + j, pull);
      store(n_active + j, load<Int32s>(n_active + j) - is_active);
      count += std::popcount(mask_bits(is_active));
      return Floats(pull & 0x7FFFFFFF);
    });
    running_[kSeen] = smaller(running_[kSeen] + 0.5f, kPullRows);
    running_[kPull] += (total / std::max(count, 1) - running_[kPull]) / (running_[kSeen] + 1);
    if (!has_gradient) return;

    const int offset = job_.parameters.most_feedback;
    const float factor = -(float(job_.parameters.feedback * left) / (running_[kPull] + kTiny));
    const float shift = float(offset) + in_256ths(stream::derive(key_, kSteps), step);
    const Floats most = Floats{} + float(offset);
    for (std::size_t j = 0; j < n; j += kVectorInts) {
      store(pulls + j, smaller(larger(floats(pulls + j) * factor, -most), most) + shift);
    }
    std::int16_t* __restrict const steps = steps_ + 0;
    for (std::size_t j = 0; j < n; ++j) steps[j] = std::int16_t(int(pulls[j])) - offset;
    for (std::size_t first = 0; first < n; first += kClausesAtOnce) {
      Uint16s own[kShortVectors];
      std::memcpy(own, steps + first, sizeof own);
      const auto add_to = [&](std::int16_t* sums) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kShortVectors; ++v, sums += kVectorShorts) {
          store(sums, load<Uint16s>(sums) + own[v]);
        }
      };
      add_to(all_pending_ + first);
      std::int16_t* const pending = pending_ + first * n_bits_;
      for (const std::int32_t cell : cells) add_to(pending + cell * kClausesAtOnce);
    }
  }

  void end_batch(std::size_t first_step, double fraction) {
    const GuidedParameters& parameters = job_.parameters;
    const float lot = in_256ths(stream::derive(key_, kForgetting), first_step);
    for (std::size_t bit = 0; bit < n_bits_; ++bit) {
      forgotten_[bit] = int(forgetting_[bit] * fraction + lot);
    }
    for (std::size_t first = 0; first < n_clauses(); first += kClausesAtOnce) {
      move_automata(first);
    }
    read_states();
    const auto decay = float(parameters.weight_decay * fraction);
    for (std::size_t k = 0; k < n_outputs_; ++k) {
      float* const weights = weights_ + k * n_clauses();
      bias_[k] += sum_of_clauses(n_clauses(), [&](std::size_t j) {
        const Floats lost = floats(weights + j) * decay;
        store(weights + j, floats(weights + j) - lost);
        return lost * floats(means_ + j);
      });
    }
    for (std::size_t j = 0; j < n_clauses(); ++j) means_[j] = larger(means_[j], kTiny);
  }

  void move_automata(std::size_t first) {
    const std::size_t n = n_clauses();
    const bool* const is_first = job_.thermometers.is_first.data();
    const std::uint16_t* const forgotten = forgotten_ + 0;
    std::int16_t* const pending = pending_ + first * n_bits_;
    std::int16_t* const all = clauses_.states() + first;
    const auto move = [](std::int16_t* states, Uint16s steps) {
      const Int16s moved = Int16s(load<Uint16s>(states) + steps);
      store(states, smaller(larger(moved, Int16s{} + kLowestState), Int16s{} + kHighestState));
    };
    Uint16s on_all[kShortVectors], where_true[kShortVectors] = {};
    std::memcpy(on_all, all_pending_ + first, sizeof on_all);
    std::fill_n(all_pending_ + first, kClausesAtOnce, 0);
    for (std::size_t bit = n_bits_; bit-- > 0;) {
      const Uint16s continues = Uint16s{} + std::uint16_t(is_first[bit] - 1);
      const Uint16s loss = Uint16s{} + forgotten[bit];
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kShortVectors; ++v) {
        std::int16_t* const noted = pending + bit * kClausesAtOnce + v * kVectorShorts;
        std::int16_t* const states = all + bit * 2 * n + v * kVectorShorts;
        where_true[v] += load<Uint16s>(noted);
        store(noted, Uint16s{});
        move(states, on_all[v] - where_true[v] - loss);
        move(states + n, where_true[v] - loss);
        where_true[v] &= continues;
      }
    }
  }

  // A clause of one sign may include only those literals that keep the score monotone.
  void read_states() {
    for (std::size_t bit = 0; has_signs_ && bit < n_bits_; ++bit) {
      const std::int16_t direction = job_.thermometers.directions[bit];
      for (std::size_t j = 0; direction && j < n_clauses(); j += kVectorShorts) {
        std::int16_t* const plain = clauses_.states() + bit * 2 * n_clauses() + j;
        std::int16_t* const negated = plain + n_clauses();
        const Int16s wanted = load<Int16s>(short_signs_ + j) * direction;
        store(plain, wanted < 0 ? Int16s{} + kLowestState : load<Int16s>(plain));
        store(negated, wanted > 0 ? Int16s{} + kLowestState : load<Int16s>(negated));
      }
    }
    clauses_.read_states();
  }

  void start_clauses(std::int32_t least_active, std::uint64_t label) {
    const auto is_idle = [&](std::int32_t count) { return count < least_active; };
    if (std::none_of(n_active_ + 0, n_active_ + n_clauses(), is_idle)) return;
    summed_errors_.resize(errors_.size());
    std::inclusive_scan(errors_.begin(), errors_.end(), summed_errors_.begin(), std::plus(), 0.0);
    for (std::size_t j = 0; j < n_clauses(); ++j) {
      if (!is_idle(n_active_[j])) continue;
      start_clause(j, stream::derive(stream::derive(stream::derive(key_, kStart), label), j));
      worker_.report(8 * n_bits_);
    }
    read_states();
  }

  void start_clause(std::size_t clause, stream::Key key) {
    const auto& [is_first, doublings, directions] = job_.thermometers;
    const GuidedParameters& parameters = job_.parameters;
    const double drawn = uniform(stream::derive(key, 0), 0) * summed_errors_.back();
    const std::size_t step =
        std::ranges::upper_bound(summed_errors_, drawn) - summed_errors_.begin();
    std::fill_n(is_true_ + 0, n_bits_, 0);
    for (std::size_t bit : job_.rows.cells[order_[std::min(step, order_.size() - 1)]]) {
      for (is_true_[bit] = 1; !is_first[bit];) is_true_[--bit] = 1;
    }
    double all_sizes = 0;
    for (const std::uint8_t count : doublings) all_sizes += 1 << count;
    const int tolerance = job_.machines.tolerances[machine_][clause];
    const double share =
        parameters.start_literals * tolerance / all_sizes / parameters.start_columns;
    const stream::Key for_runs = stream::derive(key, 1), for_bits = stream::derive(key, 2);
    const stream::Key for_depths = stream::derive(key, 3);
    bool is_chosen = false;
    for (std::size_t bit = 0, run = 0; bit < n_bits_; ++bit) {
      if (is_first[bit]) is_chosen = uniform(for_runs, ++run) < parameters.start_columns;
      const double size = 1 << doublings[bit], wanted = share * size;
      const bool is_included = is_chosen && uniform(for_bits, bit) < wanted;
      for (std::size_t negated = 0; negated < 2; ++negated) {
        const int depth = stream::below(kLevel, for_depths, 2 * bit + negated);
        std::int16_t& state = clauses_.states()[(2 * bit + negated) * n_clauses() + clause];
        state = -1 - depth;
        if (is_included && is_true_[bit] != negated) {
          state = std::min<double>(depth * (std::max(wanted, 1.0) / size), kHighestState);
        }
      }
    }
    for (std::size_t k = 0; k < n_outputs_; ++k) weights_[k * n_clauses() + clause] = 0;
  }

  const GuidedTraining& job_;
  Worker& worker_;
  const std::size_t n_bits_, n_outputs_;
  GuidedOutputs clauses_;
  std::size_t machine_ = 0;
  stream::Key key_ = 0;
  bool has_signs_ = false;
  float running_[kRunning] = {};
  Aligned<std::int16_t> pending_, all_pending_, steps_, short_signs_;
  Aligned<std::int32_t> n_active_;
  Aligned<float> weights_, means_, signs_, outputs_, centred_, pulls_, gradient_, bias_;
  Aligned<std::uint32_t> moved_;
  Aligned<std::uint8_t> is_true_;
  Aligned<double> forgetting_;
  Aligned<std::uint16_t> forgotten_;
  std::vector<std::uint8_t> is_held_out_;
  std::vector<std::uint32_t> order_;
  std::vector<float> errors_;
  std::vector<double> summed_errors_;
};

inline void train_guided(const GuidedTraining& job, Worker& worker) {
  const auto train_all = [&](auto&& trainer) {
    for (std::size_t machine; worker.take(machine);) trainer.train(machine);
  };
  if (job.machines.n_clauses() == kClausesAtOnce) {
    train_all(GuidedTrainer<kClausesAtOnce>(job, worker));
  } else {
    train_all(GuidedTrainer<0>(job, worker));
  }
}
