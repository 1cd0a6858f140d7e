// The random decisions of one bank, a word of them at a time. See _engines/draws.py.
#pragma once

// Bit i tells whether the draw at `first + i` falls below `chance`. Bits from `n` on are arbitrary.
inline Word toss(stream::Key key, std::uint32_t first, std::int64_t chance,
                 std::size_t n = kWordBits) {
  constexpr std::size_t kWidth = kVectorBytes / sizeof(std::uint32_t);
  const auto highest = static_cast<std::int32_t>(chance - 1);
  Uint32s indices;
  for (std::size_t i = 0; i < kWidth; ++i) indices[i] = i;
  indices += first;
  Word missed = 0;
  for (std::size_t i = 0; i < n; i += kWidth, indices += kWidth) {
    Uint32s draws = indices;
    stream::draw_in_place(key, draws);
    missed |= Word{mask_bits(Int32s(draws) > highest)} << i;
  }
  return ~missed;
}

// The 1/s coins of one Type I update: a bit per literal, starting anywhere in a string of bits.
struct CoinWindow {
  const Word* words;
  unsigned shift;

  Vector at(std::size_t word) const {
    return load(words + word) >> shift | load(words + word + 1) << 1 << (kWordBits - 1 - shift);
  }
};

class Coins {
 public:
  Coins(std::size_t n_literals, std::int64_t chance)
      : n_literals_(n_literals),
        chance_(chance),
        shared_(n_literals > stream::kOwnCoinLiterals),
        tape_((shared_ ? stream::kTapeOffsets / kWordBits : 1) + padded_words(n_literals)) {}

  void start_bank(stream::Key bank_key) {
    coins_key_ = stream::derive(bank_key, stream::kCoins);
    tape_key_ = stream::derive(bank_key, stream::kTape);
    tape_number_ = kNoTape;
  }

  void start_event(std::size_t event) {
    event_key_ = stream::derive(coins_key_, event);
    if (!shared_ || tape_number_ == event / stream::kTapeEvents) return;
    tape_number_ = event / stream::kTapeEvents;
    const stream::Key key = stream::derive(tape_key_, tape_number_);
    for (std::size_t w = 0; w < tape_.size(); ++w) tape_[w] = toss(key, w * kWordBits, chance_);
  }

  // Valid until the next call.
  CoinWindow for_clause(std::uint32_t clause) {
    if (!shared_) {
      store(tape_.data(),
            Vector{toss(event_key_, clause * stream::kOwnCoinLiterals, chance_, n_literals_)});
      return {tape_.data(), 0};
    }
    const std::uint32_t offset = stream::draw(event_key_, clause) % stream::kTapeOffsets;
    return {&tape_[offset / kWordBits], static_cast<unsigned>(offset % kWordBits)};
  }

 private:
  static constexpr std::size_t kNoTape = ~std::size_t{0};

  std::size_t n_literals_;
  std::int64_t chance_;
  bool shared_;
  std::vector<Word> tape_;
  std::size_t tape_number_ = kNoTape;
  stream::Key coins_key_ = 0, tape_key_ = 0, event_key_ = 0;
};
