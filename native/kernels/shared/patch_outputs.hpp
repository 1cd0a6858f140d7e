// The outputs of convolutional clauses on a slice of visits, and the patch that each learns from.
#pragma once

#include "kernels/shared/included.hpp"
#include "kernels/shared/patch_columns.hpp"
#include "kernels/shared/rows.hpp"
#include "kernels/shared/slice.hpp"

class PatchOutputs {
 public:
  PatchOutputs(const Training& training, const Included& included, std::size_t n_clauses,
               Worker& worker)
      : patches_(*training.machine.patches),
        included_(included),
        worker_(worker),
        images_(training.bits),
        columns_(patches_),
        reader_(training.bits),
        literals_(training.machine),
        slice_(n_clauses),
        choices_(n_clauses),
        image_(training.bits.row_words() + 1),
        patch_(ceil_div(patches_.n_bits(), kWordBits) + 1) {}

  void start_bank(stream::Key bank_key, const Word* active) {
    patch_key_ = stream::derive(bank_key, stream::kPatch);
    active_ = active;
  }

  // Moves on to the next visit, and gives a bit per clause.
  const Word* start_visit(const VisitedRows& rows, std::size_t visit, std::size_t event) {
    if (visit % kNarrowBlock == 0) images_.load(rows.block_from(visit));
    lane_ = visit % kSliceLanes;
    if (lane_ == 0) {
      columns_.cut_from(images_, visit % kNarrowBlock / kSliceLanes);
      for (std::size_t clause = 0; clause < choices_.size(); ++clause) {
        if (test_bit(active_, clause)) evaluate(clause);
      }
    }
    ++n_visits_;
    visit_key_ = stream::derive(patch_key_, event);
    std::copy_n(reader_(rows[visit]).ones, image_.size() - 1, image_.begin());
    return slice_.firing(lane_, active_);
  }

  // `number` is the clause's place in its bank. The first call of a visit must come before the
  // clause changes; later ones give the same patch.
  const Literals& literals_for(std::size_t clause, std::size_t number) {
    Choice& choice = choices_[clause];
    if (choice.visit != n_visits_) {
      const auto choose = [&](std::size_t n) { return stream::below(n, visit_key_, number); };
      choice = {n_visits_,
                columns_.choose_patch(included_[clause], Included::kLiteralMask, lane_, choose)};
    }
    read_patch(choice.corner);
    return literals_;
  }

  // After the last visit of a slice, every clause is evaluated anyway.
  void refresh(std::size_t clause) {
    if (lane_ + 1 < kSliceLanes) evaluate(clause);
  }

 private:
  void evaluate(std::size_t clause) {
    slice_[clause] = columns_.on_some_patch(included_[clause], Included::kLiteralMask);
    worker_.report(patches_.size() * (included_[clause].size() + 1) / 2);
  }

  struct Choice {
    std::size_t visit, corner;
  };

  void read_patch(std::size_t corner) {
    const std::size_t row = corner / patches_.width, column = corner % patches_.width;
    StringWriter writer(patch_.data());
    writer.append_words(patches_.n_rows() - 1, [&](std::size_t w) { return first_bits(row, w); });
    writer.append_words(patches_.n_columns() - 1,
                        [&](std::size_t w) { return first_bits(column, w); });
    for (std::size_t y = 0; y < patches_.window_height; ++y) {
      writer.append(Window(image_.data(), (corner + y * patches_.width) * patches_.planes),
                    patches_.window_width * patches_.planes);
    }
    literals_.read({patch_.data(), nullptr});
  }

  const Patches patches_;
  const Included& included_;
  Worker& worker_;
  Columns<NarrowLanes> images_;
  PatchColumns columns_;
  RowReader reader_;
  Literals literals_;
  Slice slice_;
  std::vector<Choice> choices_;
  std::vector<Word> image_, patch_;
  const Word* active_ = nullptr;
  std::size_t lane_ = 0, n_visits_ = 0;
  stream::Key patch_key_ = 0, visit_key_ = 0;
};
