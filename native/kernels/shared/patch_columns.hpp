// 32 images, with a bit of each in every pixel. One AND tests a literal on all of them, at a
// vector's worth of neighbouring positions; and only positions that the clause allows are tried.
#pragma once

#include "kernels/shared/columns.hpp"

class PatchColumns {
 public:
  explicit PatchColumns(const Patches& patches)
      : patches_(patches),
        plane_size_(patches.height * patches.width),
        n_image_bits_(plane_size_ * patches.planes),
        pixels_(2 * n_image_bits_ + kVectorInts) {
    for (const bool negated : {false, true}) {
      add_bounds(0, patches.n_rows(), negated);
      add_bounds(1, patches.n_columns(), negated);
      for (std::size_t y = 0; y < patches.window_height; ++y) {
        for (std::size_t x = 0; x < patches.window_width; ++x) {
          for (std::size_t z = 0; z < patches.planes; ++z) {
            const std::size_t plane = negated * patches.planes + z;
            const std::uint32_t offset = plane * plane_size_ + y * patches.width + x;
            meanings_.push_back(Meaning{Margins{}, offset, 1});
          }
        }
      }
    }
  }

  template <class Lanes>
  void cut_from(const Columns<Lanes>& images, std::size_t slice) {
    for (std::size_t z = 0; z < patches_.planes; ++z) {
      std::uint32_t* const plane = &pixels_[z * plane_size_];
      for (std::size_t i = 0; i < plane_size_; ++i) {
        plane[i] = images[i * patches_.planes + z].slice(slice);
        plane[n_image_bits_ + i] = ~plane[i];
      }
    }
  }

  // The images that have a patch on which the literals, each cut by `mask`, are all true.
  std::uint32_t on_some_patch(std::span<const std::uint32_t> literals, std::uint32_t mask) {
    Uint32s found{};
    scan(literals, mask, [&](std::size_t, Uint32s matches) { found |= matches; });
    std::uint32_t images = 0;
    for (std::size_t i = 0; i < kVectorInts; ++i) images |= found[i];
    return images;
  }

  // The pixel at the corner of such a patch of one image: number choose(n) of the n there must be.
  template <class Choose>
  std::size_t choose_patch(std::span<const std::uint32_t> literals, std::uint32_t mask,
                           std::size_t image, Choose&& choose) {
    stretches_.resize(patches_.n_rows() * ceil_div(patches_.n_columns(), kVectorInts) + kAtOnce);
    Stretch* stretch = stretches_.data();
    std::size_t n_matches = 0;
    scan(literals, mask, [&](std::size_t corner, Uint32s matches) {
      const unsigned bits = mask_bits(Int32s(matches << (kSliceLanes - 1 - image)));
      *stretch = {corner, n_matches += std::popcount(bits), bits};
      stretch += bits != 0;
    });
    const std::size_t chosen = choose(n_matches);
    for (stretch = stretches_.data(); stretch->matches_so_far <= chosen;) ++stretch;
    unsigned bits = stretch->bits;
    for (auto i = stretch->matches_so_far - std::popcount(bits); i < chosen; ++i) bits &= bits - 1;
    return stretch->corner + std::countr_zero(bits);
  }

 private:
  static constexpr std::size_t kAtOnce = 4;

  // How many rows and columns a clause rules out at the start, and how many at the end.
  using Margins = std::int32_t __attribute__((vector_size(16)));

  struct Meaning {
    Margins margins;
    std::uint32_t offset;  // from a patch's corner
    std::uint32_t is_pixel;
  };

  struct Stretch {
    std::size_t corner, matches_so_far;
    unsigned bits;
  };

  void add_bounds(std::size_t axis, std::int32_t n_positions, bool negated) {
    for (std::int32_t i = 1; i < n_positions; ++i) {
      meanings_.push_back(Meaning{Margins{}, 0, 0});
      meanings_.back().margins[axis + 2 * negated] = negated ? n_positions - i : i;
    }
  }

  // Calls visit(corner, matches) along each allowed row of positions, a vector of them at a time.
  template <class Visit>
  [[gnu::always_inline]] void scan(std::span<const std::uint32_t> literals, std::uint32_t mask,
                                   Visit&& visit) {
    Margins margins{};
    if (offsets_.size() < literals.size()) offsets_.resize(literals.size());
    std::uint32_t* const offsets = offsets_.data();
    const Meaning* const meanings = meanings_.data();
    std::size_t n_pixels = 0;
    for (const std::uint32_t literal : literals) {
      const Meaning meaning = meanings[literal & mask];
      margins = meaning.margins > margins ? meaning.margins : margins;
      offsets[n_pixels] = meaning.offset;
      n_pixels += meaning.is_pixel;
    }
    const std::ptrdiff_t n_rows = patches_.n_rows() - margins[0] - margins[2],
                         n_columns = patches_.n_columns() - margins[1] - margins[3];
    if (n_rows <= 0 || n_columns <= 0) return;
    const std::size_t width = patches_.width, first = margins[0] * width + margins[1];
    const std::size_t end = first + n_rows * width;
    const std::uint32_t* const pixels = pixels_.data();
    for (std::size_t row_start = first, column = 0; row_start < end;) {
      const std::uint32_t* corners[kAtOnce];
      Uint32s matches[kAtOnce];
      for (std::size_t k = 0; k < kAtOnce; ++k) {
        const bool inside = row_start < end;
        corners[k] = pixels + (inside ? row_start + column : first);
        matches[k] = Uint32s(Int32s(counting()) < std::int32_t((n_columns - column) * inside));
        column += kVectorInts;
        const bool wraps = std::ptrdiff_t(column) >= n_columns;
        row_start += width * wraps;
        column *= !wraps;
      }
      for (std::size_t i = 0; i < n_pixels; ++i) {
        for (std::size_t k = 0; k < kAtOnce; ++k) {
          matches[k] &= Uint32s(load(corners[k] + offsets[i]));
        }
      }
      for (std::size_t k = 0; k < kAtOnce; ++k) visit(corners[k] - pixels, matches[k]);
    }
  }

  const Patches patches_;
  const std::size_t plane_size_, n_image_bits_;
  std::vector<Meaning> meanings_;      // by literal
  std::vector<std::uint32_t> pixels_;  // by plane, row and column; then their negations
  std::vector<std::uint32_t> offsets_;
  std::vector<Stretch> stretches_;
};
