// The random decisions of one bank, a word of them at a time. See _engines/reference.py.
#pragma once

#include "kernels/shared/strings.hpp"

// -1 where the draw at an index falls below `chance`, and else 0.
inline Int32s toss(stream::Key key, Uint32s indices, std::int64_t chance) {
  stream::draw_in_place(key, indices);
  return ~(Int32s(indices) > static_cast<std::int32_t>(chance - 1));
}

// Bit i tells whether the draw at `first + i` falls below `chance`. Bits from `n` on are arbitrary.
inline Word toss(stream::Key key, std::uint32_t first, std::int64_t chance,
                 std::size_t n = kWordBits) {
  Uint32s indices = counting() + first;
  Word missed = 0;
  for (std::size_t i = 0; i < n; i += kVectorInts, indices += std::uint32_t{kVectorInts}) {
    missed |= Word{mask_bits(~toss(key, indices, chance))} << i;
  }
  return ~missed;
}

// The coins of one event, literal by literal. Hashing a few anew is quicker than looking them up.
struct CoinSource {
  stream::Key key;
  std::int64_t chance;

  Int32s operator()(std::uint32_t offset, Uint32s literals) const {
    return toss(key, literals + offset, chance);
  }
};

// The 1/s coins of Type I updates. Those of one update are a bit per literal, read from a tape.
class Coins {
 public:
  Coins(std::size_t n_literals, std::int64_t chance)
      : n_literals_(n_literals),
        chance_(chance),
        lasting_(n_literals > stream::kOwnCoinLiterals),
        n_tossed_((lasting_ ? stream::kTapeOffsets / kWordBits : 1) + padded_words(n_literals)),
        tape_(n_tossed_ + padded_words(n_literals) + 1) {}

  // Whether an offset stays valid until the tape ends, and not only for one event.
  bool lasting() const { return lasting_; }

  bool ends_before(std::size_t event) const {
    return lasting_ && tape_number_ != event / stream::kTapeEvents;
  }

  void start_bank(stream::Key bank_key) {
    coins_key_ = stream::derive(bank_key, stream::kCoins);
    tape_key_ = stream::derive(bank_key, stream::kTape);
    tape_number_ = kNoTape;
  }

  void start_event(std::size_t event) {
    event_key_ = stream::derive(coins_key_, event);
    if (!ends_before(event)) return;
    tape_number_ = event / stream::kTapeEvents;
    current_key_ = stream::derive(tape_key_, tape_number_);
    for (std::size_t w = 0; w < n_tossed_; ++w)
      tape_[w] = toss(current_key_, w * kWordBits, chance_);
  }

  // Where the coins of a clause begin.
  std::uint32_t offset_for(std::uint32_t clause) const {
    if (!lasting_) return clause * stream::kOwnCoinLiterals;
    return stream::draw(event_key_, clause) % stream::kTapeOffsets;
  }

  CoinSource source() const { return {lasting_ ? current_key_ : event_key_, chance_}; }

  // All coins from an offset. Without a lasting tape, they are valid until the next call.
  Window from(std::uint32_t offset) {
    if (lasting_) return Window(tape_.data(), offset);
    tape_[0] = toss(event_key_, offset, chance_, n_literals_);
    return Window(tape_.data(), 0);
  }

  // From here on, no coin is true.
  std::uint32_t blank_offset() const { return n_tossed_ * kWordBits; }

 private:
  static constexpr std::size_t kNoTape = ~std::size_t{0};

  std::size_t n_literals_;
  std::int64_t chance_;
  bool lasting_;
  std::size_t n_tossed_;
  std::vector<Word> tape_;
  std::size_t tape_number_ = kNoTape;
  stream::Key coins_key_ = 0, tape_key_ = 0, current_key_ = 0, event_key_ = 0;
};

// A position, with a probability in proportion to its odds; or none, if all are 0.
inline std::optional<std::size_t> draw_by_odds(stream::Key key,
                                               std::span<const std::int64_t> odds) {
  const Word total = std::accumulate(odds.begin(), odds.end(), Word{0});
  auto point = static_cast<std::int64_t>(static_cast<unsigned __int128>(key) * total >> 64);
  for (std::size_t i = 0; i < odds.size(); ++i) {
    if ((point -= odds[i]) < 0) return i;
  }
  return std::nullopt;
}
