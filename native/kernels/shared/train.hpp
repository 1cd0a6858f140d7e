// Trains banks one event after another. _engines/reference.py states the same rules plainly.
#pragma once

#include "kernels/shared/automata.hpp"
#include "kernels/shared/draws.hpp"
#include "kernels/shared/outputs.hpp"
#include "kernels/shared/votes.hpp"

// Which way the vote should move, and how likely each clause is to be selected for that.
struct Feedback {
  int direction;
  std::int64_t chance;
};

inline Feedback feedback_for(const Learning& learning, std::int64_t vote, int target) {
  const std::int64_t limit = learning.vote_target, certain = stream::kCertain;
  switch (learning.selection) {
    case Selection::kProportional:
      return {target, (limit - target * std::clamp(vote, -limit, limit)) * certain / (2 * limit)};
    case Selection::kMistakes:
      return {target, target * vote <= 0 ? certain : 0};
    case Selection::kMargin:
      return {target, target * vote <= limit ? certain : 0};
    case Selection::kRegression: {
      const std::int64_t error = std::clamp<std::int64_t>(vote, 0, limit) - target;
      return {error < 0 ? 1 : -1, std::abs(error) * certain / limit * std::abs(error) / limit};
    }
    case Selection::kAlways:
      break;
  }
  return {target, certain};
}

class BankTrainer {
 public:
  BankTrainer(const Training& training, Worker& worker)
      : training_(training),
        learning_(training.learning),
        worker_(worker),
        n_clauses_(training.machine.n_clauses()),
        n_literals_(2 * training.bits.n_bits),
        automata_(n_clauses_, n_literals_, training.machine.n_states),
        coins_(n_literals_, learning_.coin_chance),
        outputs_(training.bits, n_clauses_),
        votes_(n_clauses_),
        positive_(ceil_div(n_clauses_, kWordBits)),
        active_(positive_.size()),
        real_literals_(padded_words(n_literals_)),
        literals_(real_literals_.size() + 1),
        selected_(n_clauses_) {
    for (std::size_t clause = 0; clause < n_clauses_; ++clause) {
      if (training.machine.polarity[clause] > 0) flip_bit(positive_.data(), clause);
    }
    for (std::size_t w = 0; w < real_literals_.size(); ++w) {
      real_literals_[w] = first_bits(n_literals_, w);
    }
  }

  void train(std::size_t bank) {
    const std::size_t begin = training_.starts[bank], n_events = training_.starts[bank + 1] - begin;
    if (n_events == 0) return;
    std::uint8_t* states = &training_.machine.states[bank * n_clauses_ * n_literals_];
    automata_.read(states, worker_);
    start_bank(bank);
    for (std::size_t first = 0; first < n_events; first += kLanes) {
      const auto block =
          training_.events.subspan(begin + first, std::min(kLanes, n_events - first));
      outputs_.start_block(block, active_.data(), worker_);
      for (std::size_t lane = 0; lane < block.size(); ++lane) {
        learn(block[lane], first + lane, outputs_.firing(lane));
      }
    }
    automata_.write(states, worker_);
  }

 private:
  void start_bank(std::size_t bank) {
    weights_ = &training_.machine.weights[bank * n_clauses_];
    threshold_ = &training_.machine.thresholds[bank];
    selection_key_ = stream::derive(training_.schedule.keys[bank], stream::kSelection);
    coins_.start_bank(training_.schedule.keys[bank]);
    votes_.clear();
    std::fill(active_.begin(), active_.end(), 0);
    for (std::size_t clause = 0; clause < n_clauses_; ++clause) {
      votes_.change(clause, 0, training_.machine.polarity[clause] * weights_[clause]);
      outputs_.start_clause(clause, automata_.included(clause));
      const bool empty_for_good = learning_.frozen && outputs_.n_included(clause) == 0;
      if (training_.schedule.active[bank * n_clauses_ + clause] && !empty_for_good) {
        flip_bit(active_.data(), clause);
      }
    }
  }

  void learn(const Event& event, std::size_t number, const Word* firing) {
    worker_.report(positive_.size());
    const std::int64_t vote = votes_.vote(firing) - *threshold_;
    const Feedback feedback = feedback_for(learning_, vote, event.target);
    const int direction = feedback.direction;
    const std::int64_t chance = feedback.chance;
    if (chance == 0) return;
    const stream::Key key = stream::derive(selection_key_, number);
    if (learning_.learn_threshold && stream::draw(key, n_clauses_) < chance)
      *threshold_ -= direction;

    // Sorted into those that fire, from the back, and those that forget, from the front.
    std::size_t n_forgetting = 0, first_firing = n_clauses_;
    for (std::size_t w = 0; w < positive_.size(); ++w) {
      const std::size_t first = w * kWordBits;
      const Word selected =
          active_[w] & toss(key, first, chance, std::min(kWordBits, n_clauses_ - first));
      const Word type_one = direction > 0 ? positive_[w] : ~positive_[w];
      for_each_bit(selected & firing[w], first,
                   [&](std::size_t clause) { selected_[--first_firing] = clause; });
      for_each_bit(selected & type_one & ~firing[w], first,
                   [&](std::size_t clause) { selected_[n_forgetting++] = clause; });
    }

    if (!learning_.frozen) coins_.start_event(number);
    if (first_firing < n_clauses_) load_literals(event.row);
    for (std::size_t i = first_firing; i < n_clauses_; ++i) {
      const std::size_t clause = selected_[i];
      if (training_.machine.polarity[clause] != direction) {
        reject(clause);
      } else if (learning_.max_literals && outputs_.n_included(clause) > *learning_.max_literals) {
        forget(clause);
      } else {
        recognize(clause);
      }
    }
    for (std::size_t i = 0; i < n_forgetting; ++i) {
      if (i + 2 < n_forgetting) {
        automata_.prefetch(selected_[i + 2]);
        outputs_.prefetch(selected_[i + 1]);
      }
      forget(selected_[i]);
    }
    worker_.report((n_forgetting + n_clauses_ - first_firing) * n_literals_ / 8);
  }

  // The row's bits, with their negations straight after.
  void load_literals(std::size_t row) {
    const Bits& bits = training_.bits;
    const std::size_t n_words = bits.row_words(), shift = bits.n_bits % kWordBits;
    Word* negated = &literals_[bits.n_bits / kWordBits];
    std::fill(literals_.begin(), literals_.end(), 0);
    for (std::size_t w = 0; w < n_words; ++w) {
      const Word real = first_bits(bits.n_bits, w), ones = bits.true_words[row * n_words + w];
      const Word unknown = bits.unknown_words.empty() ? 0 : bits.unknown_words[row * n_words + w];
      const Word zeros = real & ~(ones | unknown);
      literals_[w] |= real & ones;
      negated[w] |= zeros << shift;
      negated[w + 1] |= zeros >> 1 >> (kWordBits - 1 - shift);
    }
  }

  // Type Ia. The clause fires, so its false literals are excluded and it can only grow.
  void recognize(std::size_t clause) {
    if (learning_.weighted) set_weight(clause, weights_[clause] + 1);
    if (learning_.frozen) return;
    const CoinWindow coins = coins_.for_clause(clause);
    const Vector boost = broadcast(learning_.boost ? kAllOnes : 0);
    const bool grew = automata_.step(clause, [&](std::size_t w) {
      const Vector is_true = load(&literals_[w]), coin = coins.at(w);
      return Automata::Moves{is_true & (boost | ~coin), ~is_true & coin};
    });
    if (grew) outputs_.after_including(clause, automata_.crossed());
  }

  // Type Ib.
  void forget(std::size_t clause) {
    if (learning_.frozen) return;
    const CoinWindow coins = coins_.for_clause(clause);
    const bool shrank = automata_.step(
        clause, [&](std::size_t w) { return Automata::Moves{Vector{}, coins.at(w)}; });
    if (shrank) outputs_.after_excluding(clause, automata_.included(clause));
  }

  // Type II.
  void reject(std::size_t clause) {
    const bool at_floor = learning_.weight_floor && weights_[clause] <= *learning_.weight_floor;
    if (learning_.weighted && !at_floor) set_weight(clause, weights_[clause] - 1);
    if (learning_.frozen) return;
    const bool grew = automata_.step(clause, [&](std::size_t w) {
      return Automata::Moves{load(&real_literals_[w]) & ~load(&literals_[w]), Vector{}};
    });
    if (grew) outputs_.after_including(clause, automata_.crossed());
  }

  void set_weight(std::size_t clause, std::int32_t weight) {
    const std::int32_t sign = training_.machine.polarity[clause];
    votes_.change(clause, sign * weights_[clause], sign * weight);
    weights_[clause] = weight;
  }

  const Training& training_;
  const Learning learning_;
  Worker& worker_;
  const std::size_t n_clauses_, n_literals_;
  Automata automata_;
  Coins coins_;
  BlockOutputs outputs_;
  WeightPlanes votes_;
  std::vector<Word> positive_, active_, real_literals_, literals_;
  std::vector<std::uint32_t> selected_;
  std::int32_t *weights_ = nullptr, *threshold_ = nullptr;
  stream::Key selection_key_ = 0;
};

inline void train(const Training& training, Worker& worker) {
  BankTrainer trainer(training, worker);
  for (std::size_t bank; worker.take(bank);) trainer.train(bank);
}
