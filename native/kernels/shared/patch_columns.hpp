// 32 images, with a bit of each in every pixel. One AND tests a literal on all of them, at a
// vector's worth of neighbouring positions. So few images keep a repair cheap in training.
#pragma once

#include "kernels/shared/columns.hpp"
#include "kernels/shared/patch_reach.hpp"

class PatchColumns {
 public:
  explicit PatchColumns(const Patches& patches)
      : patches_(patches),
        plane_size_(patches.height * patches.width),
        n_image_bits_(plane_size_ * patches.planes),
        reach_of_(patches, 1, plane_size_),
        pixels_(2 * n_image_bits_ + kVectorInts) {}

  void cut_from(const Columns<NarrowLanes>& images, std::size_t slice) {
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

  struct Stretch {
    std::size_t corner, matches_so_far;
    unsigned bits;
  };

  // Calls visit(corner, matches) along each allowed row of positions, a vector of them at a time.
  template <class Visit>
  [[gnu::always_inline]] void scan(std::span<const std::uint32_t> literals, std::uint32_t mask,
                                   Visit&& visit) {
    const Reach reach = reach_of_(literals, mask);
    const std::uint32_t* const pixels = pixels_.data();
    for (Walk<kVectorInts> walk(reach, patches_.width); !walk.has_ended();) {
      const std::uint32_t* corners[kAtOnce];
      Uint32s matches[kAtOnce];
      for (std::size_t k = 0; k < kAtOnce; ++k, walk.advance()) {
        corners[k] = pixels + walk.corner();
        matches[k] = Uint32s(Int32s(counting()) < std::int32_t(walk.n_ahead()));
      }
      for (const std::size_t offset : reach.offsets) {
        for (std::size_t k = 0; k < kAtOnce; ++k) matches[k] &= Uint32s(load(corners[k] + offset));
      }
      for (std::size_t k = 0; k < kAtOnce; ++k) visit(corners[k] - pixels, matches[k]);
    }
  }

  const Patches patches_;
  const std::size_t plane_size_, n_image_bits_;
  ReachReader reach_of_;
  std::vector<std::uint32_t> pixels_;  // by plane, row and column; then their negations
  std::vector<Stretch> stretches_;
};
