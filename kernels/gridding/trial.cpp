#include "kernels/gridding/trial.hpp"

#include <algorithm>
#include <optional>

#include "fringe/error.hpp"
#include "kernels/gridding/answer.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

double kernels_in_use(const Geometry& geometry) {
  std::vector<char> used(geometry.kernels->plane_w.size() * geometry.kernels->kernels_per_plane());
  for (const Footprint& footprint : geometry.footprints) used[footprint.kernel] = 1;
  return static_cast<double>(std::ranges::count(used, 1));
}

double cells_in_use(const Grid& grid) {
  double count = 0;
  for (const std::uint32_t tile : grid.occupied_tiles()) {
    const Grid::Box box = grid.box_of(tile);
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (int x = box.x; x < box.x + box.width; ++x) count += grid.value(x, y) != 0.0 ? 1 : 0;
    }
  }
  return count;
}

class GriddingTrial final : public Trial {
 public:
  GriddingTrial(Case inputs, std::unique_ptr<Gridder> gridder, Settings settings)
      : problem_(std::move(inputs.problem)),
        expected_(std::move(inputs.expected)),
        geometry_(problem_.geometry()),
        gridder_(std::move(gridder)),
        settings_(std::move(settings)) {
    if (gridder_->storage() == GridStorage::dense) make_grid();
  }

  void prepare() override {
    // Finding the tiles is part of the price of a sparse grid.
    if (!grid_) make_grid();
    gridder_->prepare(geometry_, settings_);
  }

  // Each pass gets the values times i, which is exact. A variant that kept the values or the result
  // of the pass before, and so skipped work, is then wrong.
  void reset() override {
    grid_.value().clear();
    parallel_ranges(problem_.values.size(), team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      for (Complex& value : problem_.values.span().subspan(begin, end - begin)) {
                        value = {-value.imag(), value.real()};
                      }
                    });
    factor_ *= Complex(0, 1);
  }

  void run() override { gridder_->run(problem_.values.span(), grid_.value()); }

  Check check() const override { return compare_grids(grid_.value(), expected_, factor_); }

  Work work() const override {
    const auto count = static_cast<double>(problem_.values.size());
    const auto taps = static_cast<double>(problem_.kernels.taps_per_kernel());
    const double cell_bytes = grid_.value().precision() == Precision::f64 ? 16 : 8;
    const double flops = textbook_flops(geometry_);
    return {.items = problem_.values.size(),
            .flops = flops,
            .executed_flops = gridder_->executed_flops().value_or(flops),
            .compulsory_bytes =
                count * (sizeof(Complex) + sizeof(Footprint)) +
                cell_bytes * (taps * kernels_in_use(geometry_) + 2 * cells_in_use(expected_))};
  }

  std::vector<Stage> stages() override {
    auto gather = gridder_->gather_stage();
    if (!gather) return {};
    return {{"gather", [this, gather = std::move(gather)] { gather(problem_.values.span()); }}};
  }

 private:
  void make_grid() {
    grid_ = grid_for(*gridder_, geometry_.grid_side, covered_tiles(geometry_), settings_);
  }

  Problem problem_;
  Grid expected_;
  Geometry geometry_;
  std::unique_ptr<Gridder> gridder_;
  Settings settings_;
  std::optional<Grid> grid_;
  Complex factor_ = 1;
};

}  // namespace

std::unique_ptr<Gridder> as_gridder(std::unique_ptr<Variant> variant) {
  if (dynamic_cast<Gridder*>(variant.get()) == nullptr) {
    throw InputError("a gridding variant must derive from fringe::Gridder");
  }
  return std::unique_ptr<Gridder>(static_cast<Gridder*>(variant.release()));
}

Grid grid_for(const Gridder& gridder, int side, std::span<const std::uint32_t> tiles,
              const Settings& settings) {
  const Precision precision = settings.text("precision") == "f32" ? Precision::f32 : Precision::f64;
  Grid grid(side, precision, gridder.storage());
  grid.reserve(tiles);
  return grid;
}

std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Gridder> gridder,
                                  Settings settings) {
  return std::make_unique<GriddingTrial>(std::move(inputs), std::move(gridder),
                                         std::move(settings));
}

}  // namespace fringe::gridding
