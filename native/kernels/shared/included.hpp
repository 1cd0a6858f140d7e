// The literals that each clause includes, with a copy of their states. Most clauses include few,
// so this stays in cache when the automata do not.
#pragma once

class Member {
 public:
  Member() = default;
  Member(std::size_t literal, std::size_t state) : packed_(literal << 8 | state) {}

  operator std::size_t() const { return packed_ >> 8; }
  int state() const { return packed_ & 0xFF; }
  void move(int change) { packed_ += change; }

 private:
  std::uint32_t packed_;
};

class Included {
 public:
  Included(std::size_t n_clauses, int boundary)
      : boundary_(boundary), short_(n_clauses), long_(n_clauses) {}

  std::span<const Member> operator[](std::size_t clause) const {
    const ShortList& list = short_[clause];
    return {list.size <= kShort ? list.members : long_[clause].data(), list.size};
  }

  void prefetch(std::size_t clause) const {
    __builtin_prefetch(&short_[clause]);
    __builtin_prefetch(&short_[clause].members[kShort - 1]);
  }

  void clear(std::size_t clause) { short_[clause].size = 0; }

  void add(std::size_t clause, Member member) {
    ShortList& list = short_[clause];
    if (list.size == kShort) long_[clause].assign(list.members, list.members + kShort);
    if (list.size < kShort) {
      list.members[list.size] = member;
    } else {
      long_[clause].push_back(member);
    }
    ++list.size;
  }

  // Moves each state by change_of(member), and drops those that fall out. Tells whether any did.
  template <class ChangeOf>
  [[gnu::always_inline]] bool move(std::size_t clause, const ChangeOf change_of) {
    ShortList& list = short_[clause];
    const std::size_t n_before = list.size;
    const int boundary = boundary_;
    Member* const members = n_before <= kShort ? list.members : long_[clause].data();
    std::size_t n_kept = 0;
    for (std::size_t i = 0; i < n_before; ++i) {
      Member member = members[i];
      member.move(change_of(member));
      members[n_kept] = member;
      n_kept += member.state() >= boundary;
    }
    list.size = n_kept;
    if (n_before > kShort) {
      if (n_kept <= kShort) std::copy_n(members, n_kept, list.members);
      long_[clause].resize(n_kept);
    }
    return n_kept < n_before;
  }

 private:
  static constexpr std::size_t kShort = 31;

  struct alignas(64) ShortList {
    std::uint32_t size;
    Member members[kShort];
  };

  int boundary_;
  std::vector<ShortList> short_;
  std::vector<std::vector<Member>> long_;  // in place of the short list, when that overflows
};
