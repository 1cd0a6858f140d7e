// Reading and writing strings of bits at any offset. A string ends in a spare word.
#pragma once

// A bit for each of 64 bytes: whether it is `least` or more.
inline Word bytes_from(const std::uint8_t* bytes, std::uint8_t least) {
  Word found = 0;
  for (std::size_t i = 0; i < kWordBits; i += kVectorBytes) {
    found |= Word{mask_bits(Bytes(Bytes(load(bytes + i)) >= least))} << i;
  }
  return found;
}

// A string from some bit on.
class Window {
 public:
  Window() = default;
  Window(const Word* string, std::size_t offset)
      : words_(string + offset / kWordBits), shift_(offset % kWordBits) {}

  Word bit(std::size_t i) const { return test_bit(words_, i + shift_); }

  Word word(std::size_t w) const { return words_[w] >> shift_ | words_[w + 1] << 1 << rest(); }

  Vector at(std::size_t w) const {
    return load(words_ + w) >> shift_ | load(words_ + w + 1) << 1 << rest();
  }

 private:
  unsigned rest() const { return kWordBits - 1 - shift_; }

  const Word* words_;
  unsigned shift_;
};

// Writes a string from its start. The rest of its last word becomes 0.
class StringWriter {
 public:
  explicit StringWriter(Word* string) : next_(string) {}

  // The low n bits of the word, for n from 1 to 64.
  void append(Word word, std::size_t n) {
    word &= kAllOnes >> (kWordBits - n);
    *next_ = pending_ |= word << used_;
    const bool full = used_ + n >= kWordBits;
    next_ += full;
    *next_ = pending_ = full ? word >> 1 >> (kWordBits - 1 - used_) : pending_;
    used_ = (used_ + n) % kWordBits;
  }

  // The first n bits of word_at(0), word_at(1) and so on.
  template <class WordAt>
  void append_words(std::size_t n, WordAt&& word_at) {
    for (std::size_t w = 0; w * kWordBits < n; ++w) {
      append(word_at(w), std::min(kWordBits, n - w * kWordBits));
    }
  }

  void append(const Window& window, std::size_t n) {
    append_words(n, [&](std::size_t w) { return window.word(w); });
  }

 private:
  Word* next_;
  Word pending_ = 0;
  std::size_t used_ = 0;
};
