#include "kernels/gridding/kernel.hpp"

#include "fringe/error.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/trial.hpp"
#include "kernels/uv/aw/with_beams.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/inputs.hpp"
#include "kernels/uv/stored_case.hpp"

namespace fringe::gridding {
namespace {

class GriddingKernel final : public uv::VisibilityKernel {
 public:
  explicit GriddingKernel(uv::FileReaders readers)
      : uv::VisibilityKernel(
            {.name = "gridding",
             .summary = "Adds visibilities to a uv grid, by simple imaging, w- or Aw-projection",
             .default_variant = "sorted-buckets",
             .default_depends_on = "method",
             .other_defaults = {{"aw", "aw-fft"}},
             .traits = uv::snapshot_traits()},
            std::move(readers)) {}

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    uv::Problem problem = problem_for(settings, data, uv::Direction::gridding);
    std::vector<std::uint32_t> unchecked = tiles_left_unchecked(problem.geometry());
    Grid expected = expected_grid(problem.geometry(), problem.values.span(), unchecked);
    if (expected.occupied_tiles().empty()) {
      throw InputError(data.string() +
                       ": the reference grid is all zeros, so a variant that did nothing "
                       "would pass; give visibilities and kernels that are not zero");
    }
    InputSummary summary = uv::summary_of(problem);
    uv::store_case({std::move(problem), std::move(expected), std::move(unchecked)}, folder);
    return summary;
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(uv::load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Gridder> as_gridder(std::unique_ptr<Variant> variant, bool has_beams) {
  auto gridder = variant_as<Gridder>(std::move(variant));
  if (has_beams && !gridder->applies_beams()) return uv::with_beams(std::move(gridder));
  return gridder;
}

void reserve_for(const Gridder& gridder, std::span<const std::uint32_t> tiles, Grid& grid) {
  if (gridder.conjugates()) {
    grid.reserve(uv::with_mirror_images(grid, tiles));
  } else {
    grid.reserve(tiles);
  }
}

Grid grid_for(const Gridder& gridder, int side, std::span<const std::uint32_t> tiles,
              const Settings& settings) {
  Grid grid(side, precision_of(settings), gridder.storage());
  reserve_for(gridder, tiles, grid);
  return grid;
}

std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers) {
  return std::make_unique<GriddingKernel>(std::move(readers));
}

}  // namespace fringe::gridding
