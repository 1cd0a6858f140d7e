// What a convolutional clause asks of an image: where its window may be, and which pixels it reads.
#pragma once

struct Reach {
  std::size_t first_corner;  // a pixel, counted row by row
  std::size_t n_rows, n_columns;
  std::span<const std::uint32_t> offsets;  // of its other literals, from a patch's corner

  std::size_t n_positions() const { return n_rows * n_columns; }
};

class ReachReader {
 public:
  // The strides say how the image's bits are laid out. Their negations follow in the same way.
  ReachReader(const Patches& patches, std::size_t pixel_stride, std::size_t plane_stride)
      : patches_(patches) {
    const std::size_t n_image_bits = patches.height * patches.width * patches.planes;
    for (const bool negated : {false, true}) {
      add_bounds(0, patches.n_rows(), negated);
      add_bounds(1, patches.n_columns(), negated);
      for (std::size_t y = 0; y < patches.window_height; ++y) {
        for (std::size_t x = 0; x < patches.window_width; ++x) {
          for (std::size_t z = 0; z < patches.planes; ++z) {
            const std::uint32_t offset =
                negated * n_image_bits + (y * patches.width + x) * pixel_stride + z * plane_stride;
            meanings_.push_back(Meaning{Margins{}, offset, 1});
          }
        }
      }
    }
  }

  // Each literal is cut by `mask`. The result is valid until the next call.
  template <class Literal>
  [[gnu::always_inline]] Reach operator()(std::span<const Literal> literals,
                                          std::uint32_t mask = ~0u) {
    if (offsets_.size() < literals.size()) offsets_.resize(literals.size());
    std::uint32_t* const offsets = offsets_.data();
    const Meaning* const meanings = meanings_.data();
    Margins margins{};
    std::size_t n_pixels = 0;
    for (const std::uint32_t literal : literals) {
      const Meaning meaning = meanings[literal & mask];
      margins = meaning.margins > margins ? meaning.margins : margins;
      offsets[n_pixels] = meaning.offset;
      n_pixels += meaning.is_pixel;
    }
    const auto left = [](std::size_t n, std::size_t taken) { return n - std::min(n, taken); };
    return {margins[0] * patches_.width + margins[1],
            left(patches_.n_rows(), margins[0] + margins[2]),
            left(patches_.n_columns(), margins[1] + margins[3]),
            {offsets, n_pixels}};
  }

 private:
  // How many rows and columns a literal rules out at the start, and how many at the end.
  using Margins = std::int32_t __attribute__((vector_size(16)));

  struct Meaning {
    Margins margins;
    std::uint32_t offset, is_pixel;
  };

  void add_bounds(std::size_t axis, std::int32_t n_positions, bool negated) {
    for (std::int32_t i = 1; i < n_positions; ++i) {
      meanings_.push_back(Meaning{Margins{}, 0, 0});
      meanings_.back().margins[axis + 2 * negated] = negated ? n_positions - i : i;
    }
  }

  const Patches patches_;
  std::vector<Meaning> meanings_;  // by literal
  std::vector<std::uint32_t> offsets_;
};

// Walks the allowed positions row by row, kStep columns at a time, and then stays on the last.
template <std::size_t kStep>
class Walk {
 public:
  Walk(const Reach& reach, std::size_t width)
      : n_columns_(reach.n_columns),
        width_(width),
        row_start_(reach.first_corner),
        n_left_(reach.n_rows * ceil_div(reach.n_columns, kStep)) {}

  bool has_ended() const { return n_left_ == 0; }
  std::size_t corner() const { return row_start_ + column_; }

  // How many positions of this row are left. At the end, 0.
  std::size_t n_ahead() const { return (n_columns_ - column_) * !has_ended(); }

  void advance() {
    n_left_ -= !has_ended();
    column_ += kStep * !has_ended();
    const bool wraps = column_ >= n_columns_;
    row_start_ += width_ * wraps;
    column_ *= !wraps;
  }

 private:
  const std::size_t n_columns_, width_;
  std::size_t row_start_, column_ = 0, n_left_;
};
