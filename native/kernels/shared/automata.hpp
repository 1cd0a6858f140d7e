// The automata of one bank as eight bit planes per clause. States are shifted by 128 - N, so that
// for any N the top plane is the include mask, and a step of all literals is one ripple carry.
#pragma once

class Automata {
 public:
  // The literals that a step moves up and down. None is in both.
  struct Moves {
    Vector up, down;
  };

  Automata(std::size_t n_clauses, std::size_t n_literals, int n_states)
      : n_clauses_(n_clauses),
        n_literals_(n_literals),
        lowest_(128 - n_states),
        planes_(n_clauses * kPlanes, n_literals),
        crossed_(1, n_literals) {
    for (std::size_t p = 0; p < kPlanes; ++p)
      lowest_planes_[p] = broadcast(-Word(lowest_ >> p & 1));
  }

  const Word* included(std::size_t clause) const { return planes_[clause * kPlanes + kPlanes - 1]; }

  // The literals that changed action in the last step.
  const Word* crossed() const { return crossed_[0]; }

  void prefetch(std::size_t clause) const {
    const std::size_t n_words = std::min(kPlanes * planes_.row_words(), kPrefetchWords);
    for (std::size_t w = 0; w < n_words; w += 8) __builtin_prefetch(planes_[clause * kPlanes] + w);
  }

  // Applies moves_at(word) along a clause, saturating. Tells whether any literal changed action.
  template <class MovesAt>
  [[gnu::always_inline]] bool step(std::size_t clause, const MovesAt moves_at) {
    const std::size_t n_words = planes_.row_words();
    Word* const planes = planes_[clause * kPlanes];
    Word* const crossed = crossed_[0];
    Vector any_crossed{};
    for (std::size_t w = 0; w < n_words; w += kVectorWords) {
      const Moves moves = moves_at(w);
      Vector digits[kPlanes], above_lowest{}, at_highest = broadcast(kAllOnes);
      for (std::size_t p = 0; p < kPlanes; ++p) {
        digits[p] = load(planes + p * n_words + w);
        above_lowest |= digits[p] ^ lowest_planes_[p];
        at_highest &= digits[p] ^ lowest_planes_[p];  // the highest state is the lowest, inverted
      }
      Vector carry = (moves.up & ~at_highest) | (moves.down & above_lowest);
      for (std::size_t p = 0; p < kPlanes; ++p) {
        store(planes + p * n_words + w, digits[p] ^ carry);
        if (p + 1 < kPlanes) carry &= digits[p] ^ ~moves.up;
      }
      store(crossed + w, carry);
      any_crossed |= carry;
    }
    return any(any_crossed);
  }

  // The bits that pad a plane are put in the lowest state; callers never move them up.
  void read(const std::uint8_t* states, Worker& worker) {
    for (std::size_t clause = 0; clause < n_clauses_; ++clause) {
      for (std::size_t w = 0; w < planes_.row_words(); ++w) {
        Word words[kPlanes] = {};
        if (const std::size_t n = literals_in(w)) {
          std::memcpy(words, states + clause * n_literals_ + w * kWordBits, n);
        }
        for (Word& bytes : words) bytes = transpose_bits(bytes + lowest_ * kEachByte);
        transpose_bytes(words);
        for (std::size_t p = 0; p < kPlanes; ++p) planes_[clause * kPlanes + p][w] = words[p];
      }
      worker.report(n_literals_);
    }
  }

  void write(std::uint8_t* states, Worker& worker) const {
    for (std::size_t clause = 0; clause < n_clauses_; ++clause) {
      for (std::size_t w = 0; literals_in(w); ++w) {
        Word words[kPlanes];
        for (std::size_t p = 0; p < kPlanes; ++p) words[p] = planes_[clause * kPlanes + p][w];
        transpose_bytes(words);
        for (Word& bytes : words) bytes = transpose_bits(bytes) - lowest_ * kEachByte;
        std::memcpy(states + clause * n_literals_ + w * kWordBits, words, literals_in(w));
      }
      worker.report(n_literals_);
    }
  }

 private:
  static constexpr std::size_t kPlanes = 8;
  static constexpr std::size_t kPrefetchWords = 512;
  static constexpr Word kEachByte = 0x0101010101010101;

  std::size_t literals_in(std::size_t word) const {
    return std::popcount(first_bits(n_literals_, word));
  }

  // Bit j of byte i changes places with bit i of byte j.
  static Word transpose_bits(Word x) {
    const auto swap = [&x](Word mask, int distance) {
      const Word differing = (x ^ x >> distance) & mask;
      x ^= differing | differing << distance;
    };
    swap(0x00AA00AA00AA00AA, 7);
    swap(0x0000CCCC0000CCCC, 14);
    swap(0x00000000F0F0F0F0, 28);
    return x;
  }

  // Byte j of word i changes places with byte i of word j.
  static void transpose_bytes(Word (&words)[8]) {
    transpose_square<8, 8>([&](std::size_t i) -> Word& { return words[i]; });
  }

  std::size_t n_clauses_, n_literals_;
  Word lowest_;
  Vector lowest_planes_[kPlanes];
  BitRows planes_, crossed_;
};
