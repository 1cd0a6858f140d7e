// Automata as eight bit planes, so that a step of a vector of literals is one ripple carry.
#pragma once

#include "kernels/shared/stuck.hpp"

// Calls visit(literal) for each state from `boundary` up.
template <class Visit>
inline void for_each_included(std::span<const std::uint8_t> states, int boundary, Visit&& visit) {
  std::size_t i = 0;
  for (; i + kWordBits <= states.size(); i += kWordBits) {
    for_each_bit(bytes_from(&states[i], boundary), i, visit);
  }
  for (; i < states.size(); ++i) {
    if (states[i] >= boundary) visit(i);
  }
}

inline void list_included(std::span<const std::uint8_t> states, int boundary,
                          std::vector<std::int32_t>& literals) {
  for_each_included(states, boundary, [&](std::size_t literal) { literals.push_back(literal); });
}

// A clause as Python holds it.
struct ClauseArrays {
  std::span<std::uint8_t> states;
  std::span<const bool> stuck;
};

class Automata {
 public:
  // The literals that a step moves up and down. None is in both.
  struct Moves {
    Vector up, down;
  };

  // Seven bits add up to three binary digits, with no adder wasted.
  static constexpr std::size_t kLoweredAtOnce = 7;

  Automata(const Machine& machine, std::size_t n_clauses)
      : n_literals_(machine.n_literals()),
        n_vectors_(ceil_div(n_literals_, kVectorBits)),
        is_usual_(machine.n_states == 128 && machine.boundary == 128),
        highest_(spread(2 * machine.n_states - 1)),
        below_boundary_(spread(machine.boundary - 1)),
        stuck_(machine, n_clauses),
        states_(n_clauses * n_vectors_),
        risen_(n_vectors_ * kVectorWords) {}

  const Stuck& stuck() const { return stuck_; }

  void prefetch(std::size_t clause) const {
    for (std::size_t v = 0; v < std::min(n_vectors_, kPrefetchBytes / sizeof(Planes)); ++v) {
      const auto* bytes = reinterpret_cast<const char*>(&states_[clause * n_vectors_ + v]);
      for (std::size_t i = 0; i < sizeof(Planes); i += 64) prefetch_line(bytes + i);
    }
  }

  // Applies moves_at(word) along a clause, saturating. False if no literal became included.
  template <class MovesAt>
  [[gnu::always_inline]] bool step(std::size_t clause, const MovesAt moves_at) {
    // As constants, the usual limits save a third of the work.
    const bool grew = is_usual_ ? step(clause, moves_at, spread(255), spread(127))
                                : step(clause, moves_at, highest_, below_boundary_);
    if (stuck_.exist()) {
      for (std::size_t w = 0; w < risen_.size(); ++w) risen_[w] &= ~stuck_[clause][w];
    }
    return grew;
  }

  // A bit for each literal that the last step included.
  std::span<const Word> risen() const { return risen_; }

  // Lowers each automaton by the number of windows that have its bit, saturating.
  void lower(std::size_t clause, const std::array<Window, kLoweredAtOnce>& windows) {
    Planes* const states = &states_[clause * n_vectors_];
    for (std::size_t v = 0, n = n_vectors_; v < n; ++v) {
      const auto coins = [&](std::size_t i) { return windows[i].at(v * kVectorWords); };
      Vector count[3];
      count[0] = coins(0);
      count[1] = full_add(count[0], coins(1), coins(2));
      const Vector second_two = full_add(count[0], coins(3), coins(4));
      count[2] = full_add(count[1], second_two, full_add(count[0], coins(5), coins(6)));
      Vector digits[kPlanes], borrow{};
      for (std::size_t p = 0; p < kPlanes; ++p) {
        const Vector digit = states[v].digits[p], taken = p < 3 ? count[p] : Vector{};
        digits[p] = digit ^ (taken ^ borrow);
        borrow = (~digit & (taken ^ borrow)) | (taken & borrow);
      }
      for (std::size_t p = 0; p < kPlanes; ++p) states[v].digits[p] = digits[p] & ~borrow;
    }
  }

  // Lowers one automaton, saturating. Tells whether its literal became excluded.
  bool lower(std::size_t clause, std::size_t literal, bool is_included) {
    Vector* const digits = states_[clause * n_vectors_ + literal / kVectorBits].digits;
    const Vector own = only_bit(literal % kVectorBits);
    Vector above_lowest{}, off_boundary{};
    for (std::size_t p = 0; p < kPlanes; ++p) above_lowest |= digits[p];
    Vector borrow = own & above_lowest;
    for (std::size_t p = 0; p < kPlanes; ++p) {
      digits[p] ^= borrow;
      borrow &= digits[p];
    }
    if (!is_included) return false;
    for (std::size_t p = 0; p < kPlanes; ++p) off_boundary |= digits[p] ^ below_boundary_.digits[p];
    return !any(own & off_boundary) && !stuck_.holds(clause, literal);
  }

  // The bits that pad a clause are put in the lowest state; callers never move them up.
  void read(std::size_t clause, const ClauseArrays& arrays) {
    const std::uint8_t* const bytes = arrays.states.data();
    stuck_.read(clause, arrays.stuck);
    for (std::size_t v = 0; v < n_vectors_; ++v) {
      Word words[kVectorWords][kPlanes] = {};
      copy_vector_of_bytes(words, bytes + v * kVectorBits, v);
      Planes& planes = states_[clause * n_vectors_ + v];
      for (std::size_t p = 0; p < kPlanes; ++p) {
        Vector eights;
        for (std::size_t w = 0; w < kVectorWords; ++w) eights[w] = words[w][p];
        planes.digits[p] = transpose_bits(eights);
      }
      transpose_squares<8>(planes.digits);
    }
  }

  void write(std::size_t clause, std::uint8_t* bytes) const {
    for (std::size_t v = 0; v < n_vectors_; ++v) {
      Planes planes = states_[clause * n_vectors_ + v];
      transpose_squares<8>(planes.digits);
      Word words[kVectorWords][kPlanes];
      for (std::size_t p = 0; p < kPlanes; ++p) {
        const Vector eights = transpose_bits(planes.digits[p]);
        for (std::size_t w = 0; w < kVectorWords; ++w) words[w][p] = eights[w];
      }
      if (stuck_.exist()) keep_stuck(clause, v, bytes, reinterpret_cast<std::uint8_t*>(words));
      copy_vector_of_bytes(bytes + v * kVectorBits, words, v);
    }
  }

 private:
  static constexpr std::size_t kPlanes = 8;
  static constexpr std::size_t kPrefetchBytes = 2048;

  struct alignas(64) Planes {
    Vector digits[kPlanes];
  };

  [[gnu::always_inline]] static Planes spread(Word state) {
    Planes planes;
    for (std::size_t p = 0; p < kPlanes; ++p) planes.digits[p] = broadcast(-(state >> p & 1));
    return planes;
  }

  template <class MovesAt>
  [[gnu::always_inline]] bool step(std::size_t clause, const MovesAt moves_at,
                                   const Planes& highest, const Planes& below_boundary) {
    Planes* const states = &states_[clause * n_vectors_];
    Word* const risen = risen_.data();
    Vector any_risen{};
    for (std::size_t v = 0, n = n_vectors_; v < n; ++v) {
      const Moves moves = moves_at(v * kVectorWords);
      Vector digits[kPlanes], above_lowest{}, at_highest = ~Vector{}, at_boundary = ~Vector{};
      for (std::size_t p = 0; p < kPlanes; ++p) {
        digits[p] = states[v].digits[p];
        above_lowest |= digits[p];
        at_highest &= ~(digits[p] ^ highest.digits[p]);
        at_boundary &= ~(digits[p] ^ below_boundary.digits[p]);
      }
      Vector carry = (moves.up & ~at_highest) | (moves.down & above_lowest);
      for (std::size_t p = 0; p < kPlanes; ++p) {
        states[v].digits[p] = digits[p] ^ carry;
        carry &= digits[p] ^ moves.down;
      }
      store(risen + v * kVectorWords, moves.up & at_boundary);
      any_risen |= moves.up & at_boundary;
    }
    return any(any_risen);
  }

  void keep_stuck(std::size_t clause, std::size_t v, const std::uint8_t* before,
                  std::uint8_t* after) const {
    for_each_bit({stuck_[clause] + v * kVectorWords, kVectorWords},
                 [&](std::size_t i) { after[i] = before[v * kVectorBits + i]; });
  }

  void copy_vector_of_bytes(void* to, const void* from, std::size_t v) const {
    const std::size_t n = n_literals_ - v * kVectorBits;
    n >= kVectorBits ? std::memcpy(to, from, kVectorBits) : std::memcpy(to, from, n);
  }

  // In each word, bit j of byte i changes places with bit i of byte j.
  static Vector transpose_bits(Vector x) {
    const auto swap = [&x](Word mask, int distance) {
      const Vector differing = (x ^ x >> distance) & mask;
      x ^= differing | differing << distance;
    };
    swap(0x00AA00AA00AA00AA, 7);
    swap(0x0000CCCC0000CCCC, 14);
    swap(0x00000000F0F0F0F0, 28);
    return x;
  }

  std::size_t n_literals_, n_vectors_;
  bool is_usual_;
  Planes highest_, below_boundary_;
  Stuck stuck_;
  std::vector<Planes> states_;
  std::vector<Word> risen_;
};
