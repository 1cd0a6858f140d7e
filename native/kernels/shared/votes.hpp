// The signed weights of one bank as bit planes, so that a vote is a few bit counts.
#pragma once

class WeightPlanes {
 public:
  explicit WeightPlanes(std::size_t n_clauses)
      : n_words_(ceil_div(n_clauses, kWordBits)), planes_(32 * n_words_) {}

  void clear() {
    std::fill(planes_.begin(), planes_.end(), 0);
    sign_plane_ = 0;
  }

  void change(std::size_t clause, std::int32_t from, std::int32_t to) {
    for_each_bit(static_cast<std::uint32_t>(from ^ to), 0,
                 [&](std::size_t p) { flip_bit(&planes_[p * n_words_], clause); });
    const std::size_t width = std::bit_width(static_cast<std::uint32_t>(to < 0 ? ~to : to));
    sign_plane_ = std::max(sign_plane_, width);
  }

  // Two's complement, cut to the planes in use.
  std::int64_t vote(const Word* firing) const {
    std::int64_t total = -count(firing, sign_plane_);
    for (std::size_t p = sign_plane_; p-- > 0;) total = 2 * total + count(firing, p);
    return total;
  }

 private:
  std::int64_t count(const Word* firing, std::size_t plane) const {
    std::int64_t total = 0;
    for (std::size_t w = 0; w < n_words_; ++w) {
      total += std::popcount(firing[w] & planes_[plane * n_words_ + w]);
    }
    return total;
  }

  std::size_t n_words_;
  std::vector<Word> planes_;
  std::size_t sign_plane_ = 0;
};
