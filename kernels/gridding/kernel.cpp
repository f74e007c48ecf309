#include "kernels/gridding/kernel.hpp"

#include <optional>

#include "fringe/error.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/uv/aw/with_beams.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/inputs.hpp"
#include "kernels/uv/stored_case.hpp"
#include "kernels/uv/work.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

class GriddingTrial final : public TypedTrial<Gridder> {
 public:
  GriddingTrial(uv::Case inputs, std::unique_ptr<Variant> variant, Settings settings)
      : TypedTrial(as_gridder(std::move(variant), inputs.problem.kernels.beams.has_value()),
                   std::move(settings)),
        case_(std::move(inputs)),
        geometry_(case_.problem.geometry()),
        values_(case_.problem.values.span()) {
    if (variant_->storage() == GridStorage::dense) make_grid();
  }

  void prepare() override {
    // Finding the tiles is part of the price of a sparse grid.
    if (!grid_) make_grid();
    variant_->prepare(geometry_, settings_);
  }

  // Each pass gets the values times i, which is exact. A variant that kept the values or the result
  // of the pass before, and so skipped work, is then wrong.
  void reset() override {
    grid_.value().clear();
    parallel_ranges(values_.size(), team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      for (Complex& value : values_.subspan(begin, end - begin))
                        value = {-value.imag(), value.real()};
                    });
    factor_ *= Complex(0, 1);
  }

  void run() override { variant_->run(values_, grid_.value()); }

  Check check() const override {
    return compare_grids(grid_.value(), case_.grid,
                         {factor_, variant_->conjugates(), case_.unchecked});
  }

  Work work() const override {
    return uv::work_of(*variant_, geometry_, precision_of(settings_), 2);
  }

  std::vector<Stage> stages() override { return variant_->stages(values_); }

 private:
  void make_grid() {
    grid_ = grid_for(*variant_, geometry_.grid_side, uv::covered_tiles(geometry_), settings_);
  }

  uv::Case case_;
  Geometry geometry_;
  std::span<Complex> values_;
  std::optional<Grid> grid_;
  Complex factor_ = 1;
};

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
    return std::make_unique<GriddingTrial>(uv::load_case(folder), std::move(variant), settings);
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
