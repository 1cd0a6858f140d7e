// Threads that share the clauses of a bank. Once a row, they wait for each other's votes.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.hpp"

namespace tsetlin {

class ThreadGroup {
 public:
  ThreadGroup(std::size_t size, std::size_t max_votes);

 private:
  friend class GroupMember;

  // A message fills whole cache lines, so that it travels with the round that it belongs to.
  struct alignas(64) Line {
    static constexpr std::size_t kVotes = 6;
    std::atomic<std::uint64_t> round{0};
    std::atomic<int> core{-1};  // on which its sender ran
    std::int64_t votes[kVotes];
  };

  // A member can be one round ahead of another, so each has two messages, used in turn.
  Line* message(std::size_t rank, std::uint64_t round) {
    return &lines_[(2 * rank + round % 2) * lines_per_message_];
  }

  std::size_t size_, lines_per_message_;
  std::vector<Line> lines_;
};

// One thread of a group.
class GroupMember {
 public:
  GroupMember(ThreadGroup& group, std::size_t rank, Worker& worker)
      : group_(group), rank_(rank), worker_(worker) {}

  // Replaces this member's votes by the group's. Every member must call it with as many.
  void sum_votes(std::span<std::int64_t> votes) {
    if (group_.size_ > 1) exchange(votes);
  }

 private:
  void exchange(std::span<std::int64_t> votes);
  void await(const ThreadGroup::Line& line);

  ThreadGroup& group_;
  std::size_t rank_;
  Worker& worker_;
  std::uint64_t round_ = 0;
};

}  // namespace tsetlin
