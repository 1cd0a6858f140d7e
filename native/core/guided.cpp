#include "core/guided.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "kernels/kernel.hpp"

namespace tsetlin {
namespace {

constexpr const char* kMismatch = "the arrays do not match in shape";
constexpr const char* kNoSuchRow = "a machine names a row that is not there";
constexpr double kMostVisits = 1 << 30;

void check(const GuidedMachines& machines, const Thermometers& bits, const RaggedArray& cells) {
  const std::size_t n = machines.size(), all_clauses = machines.tolerances.cells.size();
  require(machines.n_clauses() > 0 && machines.n_clauses() % kClausesAtOnce == 0,
          "the clauses must be a multiple of 64");
  require(machines.tolerances.n_rows == n && machines.signs.size() == all_clauses &&
              machines.states.size() == all_clauses * bits.size() * 2 &&
              machines.weights.size() == all_clauses * machines.n_outputs() &&
              machines.bias.n_rows == n && machines.n_outputs() > 0 &&
              machines.mean_outputs.size() == all_clauses && machines.running.size() == 4 * n &&
              bits.doublings.size() == bits.size() && bits.directions.size() == bits.size(),
          kMismatch);
  require(bits.size() == 0 || bits.is_first[0], "the first bit must begin a thermometer");
  for (const auto count : bits.doublings) require(count <= kMostDoublings, "too many doublings");
  for (const auto tolerance : machines.tolerances.cells) {
    require(tolerance > 0, "a tolerance is not above 0");
  }
  check_ragged(cells, bits.size(), "a row names a bit that is not there");
}

}  // namespace

void train_guided(const Kernel& kernel, const Threads& threads, const GuidedTraining& job) {
  const auto& [machines, thermometers, parameters, rows, epochs] = job;
  check(machines, thermometers, rows.cells);
  check_ragged(rows.held_out, rows.cells.size(), kNoSuchRow);
  require(rows.held_out.size() == machines.size() && rows.visits.size() == rows.cells.size() &&
              rows.factors.size() == rows.cells.size() &&
              rows.targets.n_rows == rows.cells.size() &&
              rows.targets.width == machines.n_outputs(),
          kMismatch);
  double all_visits = 0;
  for (const float visits : rows.visits) all_visits += visits >= 0 ? visits + 1 : 2 * kMostVisits;
  require(all_visits <= kMostVisits, "the visits are negative or too many");
  require(parameters.most_feedback > 0 && parameters.batch_size > 0 &&
              parameters.batch_size <= std::size_t(kMostPending / parameters.most_feedback) &&
              parameters.forgetting >= 0 && parameters.neglect >= 0 &&
              parameters.forgetting + parameters.neglect <= 4 * kLevel,
          "the steps of a batch must fit in 16 bits");
  require(parameters.n_favoured > 0, "some thermometer must be favoured");
  require(parameters.start_columns > 0 && parameters.start_literals >= 0,
          "a clause must start from some columns");
  require(epochs.end <= epochs.n_in_round, "the epochs must lie within the round");
  run_tasks(machines.size(), threads, [&](Worker& worker) { kernel.train_guided(job, worker); });
}

void guided_scores(const Kernel& kernel, const Threads& threads, const GuidedScoring& job) {
  check(job.machines, job.thermometers, job.cells);
  check_ragged(job.chosen, job.cells.size(), kNoSuchRow);
  require(job.chosen.size() == job.machines.size() &&
              job.scores.n_rows == job.chosen.items.size() &&
              job.scores.width == job.machines.n_outputs(),
          kMismatch);
  run_tasks(job.machines.size(), threads,
            [&](Worker& worker) { kernel.guided_scores(job, worker); });
}

}  // namespace tsetlin
