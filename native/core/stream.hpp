// The random stream. _base/stream.py and _engines/reference.py define and explain it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tsetlin::stream {

using Key = std::uint64_t;

inline constexpr std::int64_t kCertain = std::int64_t{1} << 31;

enum Purpose : std::uint64_t { kSelection = 0, kCoins = 1, kTape = 2, kPatch = 3, kRival = 4 };

inline constexpr std::uint32_t kOwnCoinLiterals = 64;
inline constexpr std::uint32_t kTapeOffsets = 1 << 17;
inline constexpr std::uint32_t kTapeEvents = 1024;

constexpr Key derive(Key key, std::uint64_t label) {
  Key x = key + (label + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// Turns an index, or a vector of them, into its draw below kCertain. It works in place because a
// vector passed by value has a different calling convention on each instruction set.
template <class Uint32s>
[[gnu::always_inline]] inline void draw_in_place(Key key, Uint32s& x) {
  x = x * 0x9E3779B9u + static_cast<std::uint32_t>(key);
  x = (x ^ (x >> 16)) * 0x21F0AAADu;
  x = ((x ^ (x >> 15)) + static_cast<std::uint32_t>(key >> 32)) * 0x735A2D97u;
  x = (x ^ (x >> 15)) >> 1;
}

inline std::uint32_t draw(Key key, std::uint32_t index) {
  draw_in_place(key, index);
  return index;
}

inline std::size_t below(std::size_t limit, Key key, std::uint32_t index) {
  return std::uint64_t{draw(key, index)} * limit / kCertain;
}

}  // namespace tsetlin::stream
