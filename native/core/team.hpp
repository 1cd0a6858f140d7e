// Threads that share the clauses of a bank. They meet once a row, to add up their votes.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.hpp"

namespace tsetlin {

class Team {
 public:
  Team(std::size_t size, std::size_t most_votes);

 private:
  friend class Seat;

  // A message fills whole cache lines, so that it travels with the round that it belongs to.
  struct alignas(64) Line {
    static constexpr std::size_t kVotes = 6;
    std::atomic<std::uint64_t> round{0};
    std::atomic<int> core{-1};  // on which its sender ran
    std::int64_t votes[kVotes];
  };

  // A member can be one round ahead of another, so each has two messages, used in turn.
  Line* message(std::size_t member, std::uint64_t round) {
    return &lines_[(2 * member + round % 2) * lines_per_message_];
  }

  std::size_t size_, lines_per_message_;
  std::vector<Line> lines_;
};

// One thread's place in a team.
class Seat {
 public:
  Seat(Team& team, std::size_t member, Worker& worker)
      : team_(team), member_(member), worker_(worker) {}

  // Replaces this member's votes by the team's. Every member must call it with as many.
  void add_up(std::span<std::int64_t> votes) {
    if (team_.size_ > 1) meet(votes);
  }

 private:
  void meet(std::span<std::int64_t> votes);
  void await(const Team::Line& line);

  Team& team_;
  std::size_t member_;
  Worker& worker_;
  std::uint64_t round_ = 0;
};

}  // namespace tsetlin
