// The literals that each clause includes, with a copy of their states. Most clauses include few,
// so this stays in cache when the automata do not.
#pragma once

#include "kernels/shared/columns.hpp"

class Included {
 public:
  // A member has its literal in the low bits and its state above. Each list is followed by
  // blanks, the literal `always` in state 0, so that it can be read in whole runs or vectors.
  static constexpr int kStateShift = 24;
  static constexpr std::uint32_t kLiteralMask = (1 << kStateShift) - 1;

  Included(std::size_t n_clauses, int boundary, std::uint32_t always)
      : boundary_(boundary), blank_(always), places_(n_clauses) {
    repack();
  }

  std::span<const std::uint32_t> operator[](std::size_t clause) const {
    return {members() + places_[clause].start, places_[clause].size};
  }

  void prefetch_place(std::size_t clause) const { prefetch_line(&places_[clause]); }

  void prefetch(std::size_t clause) const {
    const std::uint32_t* const first = members() + places_[clause].start;
    const std::size_t n = places_[clause].size;
    for (const std::size_t i : {std::size_t{0}, n / 3, 2 * n / 3, n}) prefetch_line(first + i);
  }

  void clear(std::size_t clause) { close(clause, members() + places_[clause].start); }

  void add(std::size_t clause, std::uint32_t literal, std::uint32_t state) {
    std::uint32_t* const end = reserve(clause, 1);
    *end = state << kStateShift | literal;
    close(clause, end + 1);
  }

  // Adds the literals of a mask, in the lowest state that includes them.
  void add(std::size_t clause, std::span<const Word> mask) {
    std::size_t n = 0;
    for (const Word word : mask) n += std::popcount(word);
    std::uint32_t* end = reserve(clause, n);
    const std::uint32_t state = boundary_ << kStateShift;
    for_each_occupied(
        mask, [&](std::size_t w) { end = list_bits<2>(mask[w], state + w * kWordBits, end); });
    close(clause, end);
  }

  // Adds change_of(literals, states) to the states, a vector at a time, and drops the members that
  // fall out. Tells whether any did.
  template <class ChangeOf>
  [[gnu::always_inline]] bool move(std::size_t clause, const ChangeOf change_of) {
    Place& place = places_[clause];
    std::uint32_t* const first = members() + place.start;
    const std::size_t n_before = place.size;
    const std::int32_t highest_excluded = boundary_ - 1;
    const Uint32s blanks = Uint32s{} + blank_;
    std::size_t n_kept = 0;
    for (std::size_t i = 0; i < n_before; i += kVectorInts) {
      const Uint32s before = Uint32s(load(first + i));
      const Int32s states = Int32s(before >> kStateShift);
      const Int32s change = change_of(before & kLiteralMask, states);
      const unsigned kept = mask_bits((states > 0) & (states + change > highest_excluded));
      store(first + n_kept, compress(before + (Uint32s(change) << kStateShift), kept));
      n_kept += std::popcount(kept);
    }
    for (std::size_t i = 0; i < kBlanks; i += kVectorInts) store(first + n_kept + i, blanks);
    place.size = n_kept;
    return n_kept < n_before;
  }

  // Lists that have grown leave gaps, and those that have shrunk keep their room.
  void compact() {
    std::size_t needed = 0;
    for (const Place& place : places_) needed += capacity_for(place.size);
    if (n_used_ > needed + needed / 4) repack();
  }

 private:
  struct Place {
    std::size_t start;
    std::uint32_t size, capacity;
  };

  static constexpr std::size_t kBlanks = std::max(kRun, kVectorInts);
  static constexpr std::size_t kLineMembers = 16;
  struct alignas(64) Line {
    std::uint32_t members[kLineMembers];
  };

  static std::size_t capacity_for(std::size_t n_members) {
    return ceil_div(n_members + n_members / 4 + 2 * kBlanks, kLineMembers) * kLineMembers;
  }

  std::uint32_t* members() { return reinterpret_cast<std::uint32_t*>(lines_.data()); }
  const std::uint32_t* members() const {
    return reinterpret_cast<const std::uint32_t*>(lines_.data());
  }

  void close(std::size_t clause, std::uint32_t* end) {
    places_[clause].size = end - (members() + places_[clause].start);
    std::fill_n(end, kBlanks, blank_);
  }

  // Returns the end of the list.
  std::uint32_t* reserve(std::size_t clause, std::size_t n_more) {
    Place& place = places_[clause];
    if (place.size + n_more + kBlanks > place.capacity) {
      const std::size_t start = n_used_;
      n_used_ += place.capacity = capacity_for(place.size + n_more);
      lines_.resize(std::max(lines_.size(), n_used_ / kLineMembers));
      std::copy_n(members() + place.start, place.size, members() + start);
      place.start = start;
    }
    return members() + place.start + place.size;
  }

  void repack() {
    n_used_ = 0;
    for (Place& place : places_) n_used_ += place.capacity = capacity_for(place.size);
    std::vector<Line> old(n_used_ / kLineMembers);
    old.swap(lines_);
    for (std::size_t clause = 0, start = 0; clause < places_.size(); ++clause) {
      Place& place = places_[clause];
      const std::uint32_t* const from = reinterpret_cast<const std::uint32_t*>(old.data());
      std::copy_n(from + place.start, place.size, members() + start);
      place.start = start;
      close(clause, members() + start + place.size);
      start += place.capacity;
    }
  }

  const std::uint32_t boundary_, blank_;
  std::vector<Place> places_;
  std::vector<Line> lines_;
  std::size_t n_used_ = 0;
};
