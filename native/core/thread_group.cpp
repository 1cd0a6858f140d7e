#include "core/thread_group.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <chrono>
#include <thread>

#include "core/data.hpp"

namespace tsetlin {
namespace {

constexpr std::size_t kSpinsBetweenChecks = 1 << 9;

// To yield is to lose the core for a whole time slice if anything else wants it. So a member spins
// for longer than that, unless the one it waits for needs this very core.
constexpr std::chrono::milliseconds kMaxSpin{10};

int current_core() {
#ifdef __linux__
  return sched_getcpu();
#else
  return -1;
#endif
}

}  // namespace

ThreadGroup::ThreadGroup(std::size_t size, std::size_t max_votes)
    : size_(size),
      lines_per_message_(2 * ceil_div(max_votes, 2 * Line::kVotes)),  // CPUs fetch lines in pairs
      lines_(2 * size * lines_per_message_) {}

void GroupMember::exchange(std::span<std::int64_t> votes) {
  constexpr std::size_t kVotes = ThreadGroup::Line::kVotes;
  ThreadGroup::Line* const own = group_.message(rank_, ++round_);
  for (std::size_t i = 0; i < votes.size(); ++i) own[i / kVotes].votes[i % kVotes] = votes[i];
  own->core.store(current_core(), std::memory_order_relaxed);
  own->round.store(round_, std::memory_order_release);
  for (std::size_t other = 0; other < group_.size_; ++other) {
    __builtin_prefetch(group_.message(other, round_));
  }
  for (std::size_t other = 0; other < group_.size_; ++other) {
    if (other == rank_) continue;
    const ThreadGroup::Line* const theirs = group_.message(other, round_);
    await(*theirs);
    for (std::size_t i = 0; i < votes.size(); ++i) votes[i] += theirs[i / kVotes].votes[i % kVotes];
  }
}

void GroupMember::await(const ThreadGroup::Line& line) {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> since;
  for (std::size_t spins = 1; line.round.load(std::memory_order_acquire) != round_; ++spins) {
    if (spins % kSpinsBetweenChecks) continue;
    if (!since) since = Clock::now();
    const int core = current_core();
    const bool may_share_core = core < 0 || core == line.core.load(std::memory_order_relaxed);
    if (may_share_core || Clock::now() - *since > kMaxSpin) {
      worker_.check();
      std::this_thread::yield();
    }
  }
}

}  // namespace tsetlin
