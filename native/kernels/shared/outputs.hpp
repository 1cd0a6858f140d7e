// The output of every clause on every event of a block, kept right as the clauses change.
#pragma once

#include "kernels/shared/columns.hpp"

class BlockOutputs {
 public:
  BlockOutputs(const Bits& bits, std::size_t n_clauses)
      : bits_(bits),
        columns_(bits),
        literals_(kLanes, 2 * bits.n_bits),
        by_clause_(n_clauses),
        by_event_(kLanes, n_clauses),
        occupied_(literals_.row_words()) {}

  const Word* literals(std::size_t lane) const { return literals_[lane]; }

  // A bit per clause.
  const Word* firing(std::size_t lane) const { return by_event_[lane]; }

  // included(clause) is its include mask. Clauses that are not `active` never fire.
  template <class Included>
  [[gnu::noinline]] void start(std::span<const Event> events, const Word* active, Included&& included,
            Worker& worker) {
    columns_.load(events.size(), [&](std::size_t lane) -> std::size_t { return events[lane].row; });
    for (std::size_t lane = 0; lane < events.size(); ++lane) load_literals(lane, events[lane].row);
    ahead_ = used_ = first_lanes(events.size());
    for (std::size_t w = 0; w < ceil_div(by_clause_.size(), kWordBits); ++w) {
      Tile tile{};
      for_each_bit(active[w], w * kWordBits, [&](std::size_t clause) {
        tile.bits[clause % kWordBits] = by_clause_[clause] = satisfying(included(clause), used_);
      });
      tile.transpose();
      for (std::size_t lane = 0; lane < events.size(); ++lane) by_event_[lane][w] = tile.row(lane);
      worker.report(kWordBits * bits_.n_bits);
    }
  }

  // From now on, only the outputs on later events are kept right.
  void pass(std::size_t lane) { ahead_ = used_ & ~first_lanes(lane + 1); }

  // A clause that gained literals stops firing where one of them is false.
  [[gnu::noinline]] void after_including(std::size_t clause, const Word* added) {
    const Lanes fired = by_clause_[clause] & ahead_;
    if (any(fired)) flip(clause, fired & ~satisfying(added, fired));
  }

  // A clause that lost literals can start to fire only where one of them is false. Most lost
  // literals are nearly always true, which leaves few events to look at.
  [[gnu::noinline]] void after_excluding(std::size_t clause, const Word* removed, const Word* included) {
    const Lanes candidates = ahead_ & ~satisfying(removed, ahead_);
    if (any(candidates)) flip(clause, satisfying(included, candidates));
  }

 private:
  void load_literals(std::size_t lane, std::size_t row) {
    const std::size_t n_words = bits_.row_words(), shift = bits_.n_bits % kWordBits;
    Word* plain = literals_[lane];
    Word* negated = plain + bits_.n_bits / kWordBits;
    std::fill_n(plain, literals_.row_words(), 0);
    for (std::size_t w = 0; w < n_words; ++w) {
      const Word valid = first_bits(bits_.n_bits, w);
      const Word ones = bits_.true_words[row * n_words + w] & valid;
      const Word unknown = bits_.unknown_words.empty() ? 0 : bits_.unknown_words[row * n_words + w];
      const Word zeros = valid & ~(ones | unknown);
      plain[w] |= ones;
      negated[w] |= zeros << shift;
      if (const Word spill = zeros >> 1 >> (kWordBits - 1 - shift)) negated[w + 1] |= spill;
    }
  }

  // Those of the lanes on which every literal of the mask is true.
  [[gnu::noinline]] Lanes satisfying(const Word* mask, Lanes lanes) {
    const std::size_t n_words = literals_.row_words();
    std::uint32_t* occupied = occupied_.data();
    std::size_t n_occupied = 0;
    for (std::size_t w = 0; w < n_words; ++w) {
      occupied[n_occupied] = w;
      n_occupied += mask[w] != 0;
    }
    for (std::size_t i = 0; i < n_occupied; ++i) {
      if (n_occupied - i > 4 && count(lanes) <= 8) return satisfying_by_row(mask, lanes);
      Word word = mask[occupied[i]];
      const Lanes* columns = columns_.data() + occupied[i] * kWordBits;
      const Word last = std::bit_floor(word);  // fills a run of four; ANDing it again is harmless
      do {
        for (int k = 0; k < 4; ++k, word &= word - 1) {
          lanes = lanes & columns[std::countr_zero(word | last)];
        }
      } while (word);
    }
    return lanes;
  }

  [[gnu::noinline]] Lanes satisfying_by_row(const Word* mask, const Lanes& lanes) const {
    Word kept[kLaneWords] = {};
    for_each_lane(lanes, [&](std::size_t lane) {
      Vector failed{};
      for (std::size_t w = 0; w < literals_.row_words(); w += kVectorWords) {
        failed |= load(mask + w) & ~load(literals_[lane] + w);
      }
      kept[lane / kWordBits] |= Word{!any(failed)} << lane % kWordBits;
    });
    return std::bit_cast<Lanes>(kept);
  }

  void flip(std::size_t clause, const Lanes& lanes) {
    if (!any(lanes)) return;
    by_clause_[clause] = by_clause_[clause] ^ lanes;
    for_each_lane(lanes, [&](std::size_t lane) { flip_bit(by_event_[lane], clause); });
  }

  const Bits& bits_;
  Columns columns_;
  BitRows literals_;
  std::vector<Lanes> by_clause_;
  BitRows by_event_;
  std::vector<std::uint32_t> occupied_;
  Lanes used_{}, ahead_{};
};
