// What a shard's clauses vote on one output.
#pragma once

// A copy of the signed weights is kept as bit planes, so that a vote is a few bit counts.
class Weights {
 public:
  Weights(const Training& training, const Shard& shard, std::size_t output)
      : parameters_(training.parameters),
        shared_(training.machine.shared),
        weights_(training.machine.weights.subspan(
            output * training.machine.n_clauses() + shard.first_clause, shard.n_clauses)),
        polarity_(&training.machine.polarity[shard.first_clause]),
        n_words_(ceil_div(shard.n_clauses, kWordBits)),
        planes_((kSign + 1) * n_words_),
        against_(n_words_) {
    for (std::size_t clause = 0; clause < shard.n_clauses; ++clause) {
      change_planes(clause, 0, polarity_[clause] * weights_[clause]);
      if (polarity_[clause] < 0) flip_bit(against_.data(), clause);
    }
  }

  // The clauses that take Type I feedback when the vote should move in this direction.
  Word siding_with(int direction, std::size_t w) const {
    const Word against = shared_ ? planes_[kSign * n_words_ + w] : against_[w];
    return direction > 0 ? ~against : against;
  }

  // Two's complement, cut to the planes in use.
  std::int64_t vote(const Word* firing) const {
    std::int64_t total = -count(firing, kSign);
    for (std::size_t p = n_planes_; p-- > 0;) total = 2 * total + count(firing, p);
    return total;
  }

  // After Type I feedback to a clause that fires. One over its literal budget is not `rewarded`.
  void strengthen(std::size_t clause, int direction, bool rewarded) {
    if (shared_ || (parameters_.weighted && rewarded)) add(clause, shared_ ? direction : 1);
  }

  // After Type II feedback to a clause that fires.
  void weaken(std::size_t clause, int direction) {
    const bool at_floor = parameters_.weight_floor && weights_[clause] <= *parameters_.weight_floor;
    if (shared_ || (parameters_.weighted && !at_floor)) add(clause, shared_ ? direction : -1);
  }

 private:
  static constexpr std::size_t kSign = 31;

  void add(std::size_t clause, int change) {
    const std::int32_t sign = polarity_[clause], weight = weights_[clause];
    change_planes(clause, sign * weight, sign * (weight + change));
    weights_[clause] = weight + change;
  }

  void change_planes(std::size_t clause, std::int32_t from, std::int32_t to) {
    for_each_bit(static_cast<std::uint32_t>(from ^ to), 0,
                 [&](std::size_t p) { flip_bit(&planes_[p * n_words_], clause); });
    const std::size_t width = std::bit_width(static_cast<std::uint32_t>(to < 0 ? ~to : to));
    n_planes_ = std::max(n_planes_, width);
  }

  std::int64_t count(const Word* firing, std::size_t plane) const {
    std::int64_t total = 0;
    for (std::size_t w = 0; w < n_words_; ++w) {
      total += std::popcount(firing[w] & planes_[plane * n_words_ + w]);
    }
    return total;
  }

  const Hyperparameters& parameters_;
  bool shared_;
  std::span<std::int32_t> weights_;
  const std::int8_t* polarity_;
  std::size_t n_words_, n_planes_ = 0;
  std::vector<Word> planes_, against_;
};
