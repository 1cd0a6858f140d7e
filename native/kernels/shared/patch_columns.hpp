// One image with a patch in each lane, so that one AND tests a literal on 512 patches.
#pragma once

#include "kernels/shared/lanes.hpp"
#include "kernels/shared/strings.hpp"

class PatchColumns {
 public:
  explicit PatchColumns(const Patches& patches)
      : patches_(patches),
        n_bits_(patches.n_bits()),
        n_blocks_(ceil_div(patches.size(), kLanes)),
        plane_bits_(patches.height * patches.width),
        columns_(n_blocks_ * (2 * n_bits_ + 1)),
        image_(ceil_div(plane_bits_ * patches.planes, kWordBits) + 1),
        plane_(patches.planes > 1 ? ceil_div(plane_bits_, kWordBits) + 1 : 0),
        strip_(ceil_div(patches.height * patches.n_columns() + kLanes, kWordBits) + 1) {
    const std::size_t n_columns = patches.n_columns(), n_row_bits = patches.n_rows() - 1;
    for (std::size_t patch = 0; patch < patches.size(); ++patch) {
      const std::size_t row = patch / n_columns, column = patch % n_columns, lane = patch % kLanes;
      const auto set = [&](std::size_t literal) {
        Lanes& lanes = writable_block(patch / kLanes)[literal];
        lanes.set_word(lane / kWordBits,
                       lanes.word(lane / kWordBits) | Word{1} << lane % kWordBits);
      };
      set(always());
      for (std::size_t i = 0; i < n_row_bits; ++i) set(i + (row > i ? 0 : n_bits_));
      for (std::size_t i = 0; i + 1 < n_columns; ++i)
        set(n_row_bits + i + (column > i ? 0 : n_bits_));
    }
  }

  std::size_t n_blocks() const { return n_blocks_; }

  // One more literal, true on every patch. None is true on a lane that holds no patch.
  std::size_t always() const { return 2 * n_bits_; }

  // By literal.
  const Lanes* block(std::size_t i) const { return &columns_[i * (2 * n_bits_ + 1)]; }

  // A strip is the image cut to the columns that one column of the window can cover. Read from
  // its row r, it holds that column's pixel r for one patch after another.
  void load(const Word* image) {
    std::copy_n(image, image_.size() - 1, image_.begin());
    const std::size_t n_columns = patches_.n_columns();
    for (std::size_t z = 0; z < patches_.planes; ++z) {
      const Word* const pixels = plane(z);
      for (std::size_t x = 0; x < patches_.window_width; ++x) {
        StringWriter strip(strip_.data());
        for (std::size_t y = 0; y < patches_.height; ++y) {
          strip.append(Window(pixels, y * patches_.width + x), n_columns);
        }
        for (std::size_t y = 0; y < patches_.window_height; ++y) {
          const std::size_t pixel = (y * patches_.window_width + x) * patches_.planes + z;
          set_bit(patches_.n_position_bits() + pixel, Window(strip_.data(), y * n_columns));
        }
      }
    }
  }

  void write_bits(std::size_t patch, Word* bits) const {
    const std::size_t row = patch / patches_.n_columns(), column = patch % patches_.n_columns();
    StringWriter writer(bits);
    writer.append_words(patches_.n_rows() - 1, [&](std::size_t w) { return first_bits(row, w); });
    writer.append_words(patches_.n_columns() - 1,
                        [&](std::size_t w) { return first_bits(column, w); });
    for (std::size_t y = row; y < row + patches_.window_height; ++y) {
      writer.append(Window(image_.data(), (y * patches_.width + column) * patches_.planes),
                    patches_.window_width * patches_.planes);
    }
  }

 private:
  Lanes* writable_block(std::size_t i) { return &columns_[i * (2 * n_bits_ + 1)]; }

  const Word* plane(std::size_t z) {
    if (patches_.planes == 1) return image_.data();
    for (std::size_t first = 0; first < plane_bits_; first += kWordBits) {
      Word word = 0;
      for (std::size_t i = 0; i < std::min(kWordBits, plane_bits_ - first); ++i) {
        word |= Word{test_bit(image_.data(), (first + i) * patches_.planes + z)} << i;
      }
      plane_[first / kWordBits] = word;
    }
    return plane_.data();
  }

  void set_bit(std::size_t bit, const Window& by_patch) {
    for (std::size_t i = 0; i < n_blocks_; ++i) {
      Lanes* const columns = writable_block(i);
      Lanes lanes;
      for (std::size_t part = 0; part < kLaneVectors; ++part) {
        lanes.parts[part] = by_patch.at(i * kLaneWords + part * kVectorWords);
      }
      columns[bit] = lanes & columns[always()];
      columns[n_bits_ + bit] = ~lanes & columns[always()];
    }
  }

  const Patches patches_;
  const std::size_t n_bits_, n_blocks_, plane_bits_;
  std::vector<Lanes> columns_;
  std::vector<Word> image_, plane_, strip_;
};
