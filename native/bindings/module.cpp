// Converts arguments and nothing else. Python's data classes are read by attribute name.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/checks.hpp"
#include "core/engine.hpp"
#include "core/statistics.hpp"

namespace nb = nanobind;

namespace tsetlin {
namespace {

// Hands out views of arrays, and keeps the arrays alive while the GIL is released.
class Borrowed {
 public:
  template <class T>
  std::span<T> array(nb::handle object) {
    nb::ndarray<T, nb::c_contig, nb::device::cpu> array;
    require(nb::try_cast(object, array, /*convert=*/false) &&
                reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0,
            "an array has the wrong type, is not contiguous and aligned, or is read-only");
    owners_.push_back(nb::borrow(object));
    return {array.data(), array.size()};
  }

  template <class T>
  Grid<T> grid(nb::handle object) {
    const std::span<T> cells = array<T>(object);
    const auto shape = nb::cast<std::vector<std::size_t>>(object.attr("shape"));
    require(shape.size() == 2, "an array must have two dimensions");
    return {cells, shape[0], shape[1]};
  }

  Bits bits(nb::handle bits) {
    const nb::object unknown = bits.attr("unknown");
    return {array<const Word>(bits.attr("true")),
            unknown.is_none() ? std::span<const Word>() : array<const Word>(unknown), nb::len(bits),
            nb::cast<std::size_t>(bits.attr("n_bits"))};
  }

  Lists lists(nb::handle lists) {
    return {array<const std::int64_t>(lists.attr("starts")),
            array<const std::int32_t>(lists.attr("items"))};
  }

  Voter voter(nb::handle voter) {
    return {lists(voter.attr("literals")), lists(voter.attr("outputs")),
            array<const std::int32_t>(voter.attr("weights")),
            array<const std::int32_t>(voter.attr("bias"))};
  }

  Machine machine(nb::handle machine) {
    return {array<std::uint8_t>(machine.attr("states")),
            array<std::int32_t>(machine.attr("weights")),
            array<std::int32_t>(machine.attr("thresholds")),
            array<const std::int8_t>(machine.attr("polarity")),
            nb::cast<int>(machine.attr("n_states"))};
  }

  Schedule schedule(nb::handle schedule) {
    return {array<const std::int32_t>(schedule.attr("outputs")),
            array<const std::int32_t>(schedule.attr("rows")),
            array<const std::int32_t>(schedule.attr("targets")),
            array<const Word>(schedule.attr("keys")), array<const bool>(schedule.attr("active"))};
  }

 private:
  std::vector<nb::object> owners_;
};

Selection selection_named(const std::string& name) {
  if (name == "proportional") return Selection::kProportional;
  if (name == "mistakes") return Selection::kMistakes;
  if (name == "margin") return Selection::kMargin;
  if (name == "regression") return Selection::kRegression;
  require(name == "always", "unknown selection rule");
  return Selection::kAlways;
}

Learning learning_from(nb::handle learning) {
  return {nb::cast<std::int64_t>(learning.attr("T")),
          nb::cast<std::int64_t>(learning.attr("coin_chance")),
          nb::cast<bool>(learning.attr("boost")),
          nb::cast<bool>(learning.attr("weighted")),
          nb::cast<std::optional<std::size_t>>(learning.attr("max_literals")),
          nb::cast<std::optional<std::int32_t>>(learning.attr("weight_floor")),
          nb::cast<bool>(learning.attr("learn_threshold")),
          selection_named(nb::cast<std::string>(learning.attr("selection"))),
          nb::cast<bool>(learning.attr("frozen"))};
}

void raise_pending_signal() {
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

template <class Function, class... Arguments>
void run(Function function, const std::string& kernel, std::size_t n_threads,
         const Arguments&... arguments) {
  nb::gil_scoped_release no_gil;
  function(kernel_named(kernel), Threads{n_threads, raise_pending_signal}, arguments...);
}

}  // namespace
}  // namespace tsetlin

NB_MODULE(_native, module) {
  using namespace tsetlin;

  module.def("kernels", [] {
    std::vector<std::string> names;
    for (const Kernel* kernel : available_kernels()) names.emplace_back(kernel->name);
    return names;
  });

  module.def("train", [](const std::string& kernel, std::size_t n_threads, nb::handle machine,
                         nb::handle learning, nb::handle bits, nb::handle schedule) {
    Borrowed views;
    run(train, kernel, n_threads, views.machine(machine), learning_from(learning), views.bits(bits),
        views.schedule(schedule));
  });

  module.def("class_sums", [](const std::string& kernel, std::size_t n_threads, nb::handle voter,
                              nb::handle bits, nb::handle sums) {
    Borrowed views;
    run(class_sums, kernel, n_threads, views.voter(voter), views.bits(bits),
        views.array<std::int64_t>(sums));
  });

  module.def("clause_outputs", [](const std::string& kernel, std::size_t n_threads,
                                  nb::handle literals, nb::handle bits, nb::handle outputs) {
    Borrowed views;
    run(clause_outputs, kernel, n_threads, views.lists(literals), views.bits(bits),
        views.array<Word>(outputs));
  });

  module.def("clause_masks", [](const std::string& kernel, std::size_t n_threads,
                                nb::handle literals, nb::handle bits, nb::handle masks) {
    Borrowed views;
    run(clause_masks, kernel, n_threads, views.lists(literals), views.bits(bits),
        views.grid<Word>(masks));
  });

  module.def("masked_sums", [](const std::string& kernel, std::size_t n_threads, nb::handle masks,
                               nb::handle values, nb::handle sums) {
    Borrowed views;
    run(masked_sums, kernel, n_threads, views.grid<const Word>(masks),
        views.grid<const double>(values), views.grid<double>(sums));
  });

  module.def("add_scores", [](const std::string& kernel, std::size_t n_threads, nb::handle masks,
                              nb::handle weights, nb::handle scores) {
    Borrowed views;
    run(add_scores, kernel, n_threads, views.grid<const Word>(masks),
        views.grid<const double>(weights), views.grid<double>(scores));
  });

  module.def(
      "descend", [](const std::string& kernel, std::size_t n_threads, nb::handle masks,
                    nb::handle gradients, nb::handle hessians, nb::handle weights, nb::handle signs,
                    nb::handle penalties, std::size_t n_sweeps, nb::handle intercept_steps) {
        Borrowed views;
        run(descend, kernel, n_threads,
            Descent{views.grid<const Word>(masks), views.grid<const double>(gradients),
                    views.grid<const double>(hessians), views.grid<double>(weights),
                    views.array<const std::int8_t>(signs), views.array<const double>(penalties),
                    n_sweeps, views.array<double>(intercept_steps)});
      });

  module.def("histogram", [](const std::string& kernel, nb::handle mask, nb::handle cells,
                             nb::handle gradients, nb::handle hessian, nb::handle firing,
                             nb::handle sums) {
    Borrowed views;
    run(histogram, kernel, 1,
        Histogram{views.array<const Word>(mask), views.lists(cells),
                  views.grid<const double>(gradients), views.array<const double>(hessian),
                  views.grid<const Word>(firing), views.grid<double>(sums)});
  });
}
