#include "core/engine.hpp"

#include <numeric>
#include <vector>

#include "core/checks.hpp"

namespace tsetlin {

void train(const Kernel& kernel, const Threads& threads, const Machine& machine,
           const Learning& learning, const Bits& bits, const Schedule& schedule) {
  check_training(machine, learning, bits, schedule);

  // A step touches one bank alone, so a stable sort by bank changes no result.
  std::vector<std::size_t> starts(machine.n_banks() + 1);
  for (const std::int32_t bank : schedule.banks) ++starts[bank + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Event> events(schedule.banks.size());
  std::vector<std::size_t> next(starts);
  for (std::size_t step = 0; step < events.size(); ++step) {
    events[next[schedule.banks[step]]++] = {schedule.rows[step], schedule.targets[step]};
  }

  const Training training{machine, learning, bits, schedule, events, starts};
  run_tasks(machine.n_banks(), threads, [&](Worker& worker) { kernel.train(training, worker); });
}

void class_sums(const Kernel& kernel, const Threads& threads, const Voter& voter, const Bits& bits,
                std::span<std::int64_t> sums) {
  check_voter(voter, bits);
  require(sums.size() == bits.n_rows * voter.bias.size(), "the result has the wrong size");
  run_tasks(ceil_div(bits.n_rows, kLanes), threads,
            [&](Worker& worker) { kernel.class_sums(voter, bits, sums, worker); });
}

void clause_outputs(const Kernel& kernel, const Threads& threads, const Lists& literals,
                    const Bits& bits, std::span<Word> outputs) {
  check_clauses(literals, bits);
  require(outputs.size() == bits.n_rows * ceil_div(literals.size(), kWordBits),
          "the result has the wrong size");
  run_tasks(ceil_div(bits.n_rows, kLanes), threads,
            [&](Worker& worker) { kernel.clause_outputs(literals, bits, outputs, worker); });
}

}  // namespace tsetlin
