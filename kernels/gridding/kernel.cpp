#include "kernels/gridding/kernel.hpp"

#include <fmt/format.h>

#include <cmath>

#include "fringe/error.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/trial.hpp"
#include "model/convolution_kernels.hpp"
#include "model/snapshot.hpp"
#include "support/files.hpp"

namespace fringe::gridding {
namespace {

KernelInfo describe() {
  constexpr double longest_km = 1e6;
  return {
      .name = "gridding",
      .summary = "Adds visibilities to a uv grid, by simple imaging or w-projection",
      .items = "visibilities",
      .default_variant = "sorted-buckets",
      .parameters =
          {
              Parameter::choice("method", {"w", "simple"}, "W-projection, or the single tap 1"),
              Parameter::integer("stations", 64, 2, max_stations,
                                 "Stations of the generated array"),
              Parameter::integer("support", Snapshot::support, 1, KernelTable::max_support,
                                 "Side of a generated w-kernel, in cells"),
              Parameter::integer("oversampling", Snapshot::oversampling, 1,
                                 KernelTable::max_oversampling,
                                 "Offsets of a generated w-kernel within a cell, on each axis"),
              Parameter::integer("seed", Snapshot::seed, 0, 1'000'000'000,
                                 "Seed of the generated array"),
              Parameter::real("theta", Snapshot::theta, 1e-9, 1.4, "Field of view, in radians"),
              Parameter::real("lambda", Snapshot::lambda, 1, 1e12,
                              "Width of the grid in wavelengths; it has theta * lambda cells"),
              Parameter::real("min_bl", 0, 0, longest_km, "Shortest baseline used, in km"),
              Parameter::real("max_bl", longest_km, 0, longest_km,
                              "Baselines used are shorter, in km"),
              Parameter::flag("clip", false,
                              "Drop footprints that leave the grid, instead of refusing them"),
          },
      .generator_parameters = {"stations", "support", "oversampling", "seed"},
  };
}

bool uses_w(const Settings& settings) { return settings.text("method") == "w"; }

ProblemOptions options_for(const Settings& settings) {
  return {.theta = settings.real("theta"),
          .lambda = settings.real("lambda"),
          .min_baseline_km = settings.real("min_bl"),
          .max_baseline_km = settings.real("max_bl"),
          .clip = settings.flag("clip"),
          .clip_remedy = "the parameter clip=true"};
}

Problem generated_problem(const Settings& settings) {
  const Snapshot snapshot(on_curved_earth(
      synthetic_layout(static_cast<int>(settings.integer("stations")), settings.integer("seed"))));
  require_memory(static_cast<double>(snapshot.visibilities()) * bytes_per_visibility,
                 fmt::format("a snapshot of {} stations", snapshot.stations()));
  KernelTable kernels = single_tap();
  if (uses_w(settings)) {
    // Planes that no visibility reaches would only take memory.
    std::vector<double> planes = Snapshot::plane_w();
    const double reach = snapshot.largest_w() + (planes[1] - planes[0]);
    std::erase_if(planes, [&](double w) { return std::abs(w) > reach; });
    kernels = make_w_kernels(settings.real("theta"), planes,
                             static_cast<int>(settings.integer("support")),
                             static_cast<int>(settings.integer("oversampling")));
  }
  return make_problem(snapshot.source(), std::move(kernels), options_for(settings));
}

class GriddingKernel final : public Kernel {
 public:
  explicit GriddingKernel(FileReaders readers) : readers_(std::move(readers)) {}

  const KernelInfo& info() const override { return info_; }

  std::vector<fs::path> data_files(const Settings& settings, const fs::path& data) const override {
    if (uses_w(settings)) return {data / "vis.h5", data / "wkern.h5"};
    return {data / "vis.h5"};
  }

  InputSummary write_inputs(const Settings& settings, const fs::path& data,
                            const fs::path& folder) const override {
    const Problem problem =
        data.empty() ? generated_problem(settings) : read_problem(settings, data);
    const Grid expected = expected_grid(problem.geometry(), problem.values.span());
    if (expected.occupied_tiles().empty()) {
      throw InputError(data.string() +
                       ": the right grid is all zeros, so a variant that did nothing "
                       "would pass; give visibilities and kernels that are not zero");
    }
    store_case(problem, expected, folder);
    InputSummary summary{.warnings = problem.warnings};
    if (!data.empty()) {
      summary.found.set("support", std::int64_t{problem.kernels.support});
      summary.found.set("oversampling", std::int64_t{problem.kernels.oversampling});
    }
    return summary;
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(load_case(folder), as_gridder(std::move(variant)), settings);
  }

 private:
  Problem read_problem(const Settings& settings, const fs::path& data) const {
    const std::vector<fs::path> files = data_files(settings, data);
    KernelTable kernels =
        uses_w(settings) ? readers_.w_kernels(files[1], settings.real("theta")) : single_tap();
    return make_problem(readers_.visibilities(files[0]), std::move(kernels), options_for(settings));
  }

  KernelInfo info_ = describe();
  FileReaders readers_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(FileReaders readers) {
  return std::make_unique<GriddingKernel>(std::move(readers));
}

}  // namespace fringe::gridding
