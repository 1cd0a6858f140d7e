// Guided machines. Each view mirrors the class of the same name in _engines/guided.py.
#pragma once

#include "core/data.hpp"
#include "core/executor.hpp"

namespace tsetlin {

inline constexpr std::size_t kClausesAtOnce = 64;
inline constexpr int kLevelBits = 11, kLevel = 1 << kLevelBits, kMostDoublings = 4;
inline constexpr std::int16_t kLowestState = -kLevel, kHighestState = 3 * kLevel - 1;
inline constexpr std::int16_t kMostLiterals = 1 << 14, kMostPending = 1 << 14;

struct Thermometers {
  std::span<const bool> is_first;
  std::span<const std::uint8_t> doublings;
  std::span<const std::int8_t> directions;

  std::size_t size() const { return is_first.size(); }
};

struct GuidedRows {
  RaggedArray cells;
  Grid<const float> targets;
  std::span<const float> visits, factors;
  RaggedArray held_out;
};

enum class Link { kIdentity, kLogit, kSoftmax, kLog };

struct GuidedParameters {
  Link link;
  double learning_rate, weight_decay, feedback;
  int most_feedback;
  double forgetting;
  std::size_t n_favoured;
  double neglect;
  std::size_t batch_size;
  double start_literals, start_columns;
  std::int32_t least_active;
  double power, quantile;
};

struct Epochs {
  std::size_t round, first, end, n_in_round;
};

struct GuidedMachines {
  std::span<const Word> keys;
  Grid<const std::int16_t> tolerances;  // machines x clauses
  std::span<const std::int8_t> signs;   // machines x clauses
  std::span<std::int16_t> states;       // machines x bits x 2 x clauses
  std::span<float> weights;             // machines x outputs x clauses
  Grid<float> bias;                     // machines x outputs
  std::span<float> mean_outputs;        // machines x clauses
  std::span<float> running;             // machines x 4

  std::size_t size() const { return keys.size(); }
  std::size_t n_clauses() const { return tolerances.width; }
  std::size_t n_outputs() const { return bias.width; }
};

struct GuidedTraining {
  GuidedMachines machines;
  Thermometers thermometers;
  GuidedParameters parameters;
  GuidedRows rows;
  Epochs epochs;
};

struct GuidedScoring {
  GuidedMachines machines;
  Thermometers thermometers;
  RaggedArray cells;
  RaggedArray chosen;  // per machine, its rows
  Grid<float> scores;  // a line for each of chosen.items
};

struct Kernel;

// A thread takes whole machines.
void train_guided(const Kernel&, const Threads&, const GuidedTraining&);
void guided_scores(const Kernel&, const Threads&, const GuidedScoring&);

}  // namespace tsetlin
