// Reading and writing strings of bits at any offset. A string ends in a spare word.
#pragma once

// A bit for each of 64 bytes: whether it is `least` or more.
inline Word bytes_from(const std::uint8_t* bytes, std::uint8_t least) {
  Word found = 0;
  for (std::size_t i = 0; i < kWordBits; i += kVectorBytes) {
    found |= mask_bits(Bytes(Bytes(load(bytes + i)) >= least)) << i;
  }
  return found;
}

// -1 for each position whose bit is set, and else 0.
inline Int32s bits_at(const Word* string, Uint32s positions) {
  Int32s found;
  for (std::size_t i = 0; i < kVectorInts; ++i) found[i] = -test_bit(string, positions[i]);
  return found;
}

// A string from some bit on. Two reads a byte apart overlap, and together hold a shifted word.
class Window {
 public:
  Window() = default;
  Window(const Word* string, std::size_t offset)
      : bytes_(reinterpret_cast<const char*>(string) + offset / 8), shift_(offset % 8) {}

  Word word(std::size_t w) const { return shifted<Word>(w); }
  Vector at(std::size_t w) const { return shifted<Vector>(w); }

 private:
  template <class Words>
  Words shifted(std::size_t w) const {
    Words low, high;
    std::memcpy(&low, bytes_ + w * sizeof(Word), sizeof low);
    std::memcpy(&high, bytes_ + w * sizeof(Word) + 1, sizeof high);
    return low >> shift_ | high << (8 - shift_);
  }

  const char* bytes_;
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
