// The literals that each fuzzy clause includes: as a mask, and as a list that is made on demand.
#pragma once

class FuzzyIncluded {
 public:
  FuzzyIncluded(std::size_t n_clauses, std::size_t n_literals)
      : n_words_(padded_words(n_literals)), masks_(n_clauses * n_words_), clauses_(n_clauses) {}

  std::size_t size(std::size_t clause) const { return clauses_[clause].size; }
  const Word* mask(std::size_t clause) const { return &masks_[clause * n_words_]; }

  std::span<const std::int32_t> list(std::size_t clause) {
    Clause& own = clauses_[clause];
    if (!own.is_listed) {
      own.list.resize(own.size);
      std::int32_t* end = own.list.data();
      for_each_bit({mask(clause), n_words_}, [&](std::size_t literal) { *end++ = literal; });
      own.is_listed = true;
    }
    return own.list;
  }

  void clear(std::size_t clause) {
    std::fill_n(&masks_[clause * n_words_], n_words_, 0);
    clauses_[clause] = {};
  }

  void add(std::size_t clause, std::size_t literal) { change(clause, literal, +1); }
  void remove(std::size_t clause, std::size_t literal) { change(clause, literal, -1); }

 private:
  struct Clause {
    std::size_t size = 0;
    bool is_listed = false;
    std::vector<std::int32_t> list;
  };

  void change(std::size_t clause, std::size_t literal, int n) {
    flip_bit(&masks_[clause * n_words_], literal);
    clauses_[clause].size += n;
    clauses_[clause].is_listed = false;
  }

  std::size_t n_words_;
  std::vector<Word> masks_;
  std::vector<Clause> clauses_;
};
