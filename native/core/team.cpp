#include "core/team.hpp"

#include <thread>

#include "core/data.hpp"

namespace tsetlin {
namespace {

// Some tens of microseconds. A member that is later than that has probably lost its core.
constexpr std::size_t kSpins = 1 << 15;

}  // namespace

Team::Team(std::size_t size, std::size_t most_votes)
    : size_(size),
      lines_per_message_(2 * ceil_div(most_votes, 2 * Line::kVotes)),  // CPUs fetch lines in pairs
      lines_(2 * size * lines_per_message_) {}

void Seat::meet(std::span<std::int64_t> votes) {
  constexpr std::size_t kVotes = Team::Line::kVotes;
  Team::Line* const own = team_.message(member_, ++round_);
  for (std::size_t i = 0; i < votes.size(); ++i) own[i / kVotes].votes[i % kVotes] = votes[i];
  own->round.store(round_, std::memory_order_release);
  for (std::size_t other = 0; other < team_.size_; ++other) {
    __builtin_prefetch(team_.message(other, round_));
  }
  for (std::size_t other = 0; other < team_.size_; ++other) {
    if (other == member_) continue;
    const Team::Line* const theirs = team_.message(other, round_);
    await(*theirs);
    for (std::size_t i = 0; i < votes.size(); ++i) votes[i] += theirs[i / kVotes].votes[i % kVotes];
  }
}

void Seat::await(const Team::Line& line) {
  for (std::size_t spins = 0; line.round.load(std::memory_order_acquire) != round_; ++spins) {
    if (spins < kSpins) continue;
    worker_.check();
    std::this_thread::yield();
  }
}

}  // namespace tsetlin
