#include "kernels/gridding/trial.hpp"

#include <optional>

#include "kernels/common/weighted_sums.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/probes.hpp"
#include "kernels/uv/work.hpp"
#include "mpi/ranks.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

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
    if (is_sampled()) widen_sample();
    // Only a real factor leaves a grid with conjugates in it proportional to that of the first
    // pass.
    const Complex turn = is_sampled() && variant_->conjugates() ? -1 : Complex(0, 1);
    parallel_ranges(
        values_.size(), team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
          for (Complex& value : values_.subspan(begin, end - begin))
            value = turn.real() * value + turn.imag() * Complex(-value.imag(), value.real());
        });
    factor_ *= turn;
  }

  void run() override { variant_->run(values_, grid_.value()); }

  Check check() const override {
    Check check = compare_grids(grid_.value(), case_.grid,
                                {factor_, variant_->conjugates(), case_.unchecked});
    if (is_sampled())
      keep_worse(check, first_pass_.compare(sums_of_grid(), factor_), "cells outside the sample");
    return check;
  }

  std::vector<NamedArray> named_arrays() const override {
    return uv::arrays_of(geometry_, values_.data(), grid_.value());
  }

  Work work() const override {
    return uv::work_of(*variant_, geometry_, precision_of(settings_), 2);
  }

  std::vector<Stage> stages() override { return variant_->stages(values_); }

  Check check_every_output() override {
    if (!is_sampled()) return {};
    const uv::PointBeams& beams = point_beams_.emplace(geometry_);
    geometry_ = beams.with_beams();
    grid_.value().clear();
    variant_->prepare(geometry_, settings_);
    run();
    for (std::size_t n = 0; n < values_.size(); ++n) values_[n] *= std::conj(beams.gain(n));
    Check check;
    keep_worse(check,
               compare_grids(grid_.value(), expected_grid(beams.without_beams(), values_),
                             {.hermitian = variant_->conjugates()}),
               "with A-kernels of one tap");
    return check;
  }

  // What `image --batch` does: batches of different sizes, added to one grid.
  Check check_promises(std::unique_ptr<Variant> fresh) override {
    variant_.reset();
    grid_.reset();
    const std::array<uv::Excerpt, 2> batches = uv::two_batches(case_.problem.geometry());
    const auto gridder = as_gridder(std::move(fresh), geometry_.beams != nullptr);
    Grid actual(geometry_.grid_side, precision_of(settings_), gridder->storage());
    Grid expected(geometry_.grid_side, Precision::f64, GridStorage::tiled);
    Random random(1);
    std::vector<std::vector<Complex>> arrays;
    Check worst;
    const auto add = [&](const Geometry& batch, const char* when) {
      std::vector<Complex>& values = arrays.emplace_back(batch.footprints.size());
      for (Complex& value : values) value = {random.normal(), random.normal()};
      gridder->run(values, actual);
      add_expected(batch, values, expected);
      keep_worse(worst, compare_grids(actual, expected, {.hermitian = gridder->conjugates()}),
                 when);
    };
    const auto start = [&](const Geometry& batch) {
      const std::vector<std::uint32_t> tiles = uv::covered_tiles(batch);
      reserve_for(*gridder, tiles, actual);
      expected.reserve(tiles);
      gridder->prepare(batch, settings_);
    };
    start(batches[0].geometry());
    add(batches[0].geometry(), "on a small batch");
    add(batches[0].geometry(), "run() must add to what the grid holds");
    start(batches[1].geometry());
    add(batches[1].geometry(), "a second prepare() must start a new batch");
    return worst;
  }

 private:
  bool is_sampled() const { return !case_.unchecked.empty(); }

  // Each pass is checked on one tile more, which no variant can foresee.
  void widen_sample() {
    if (ranks::count() > 1) return;  // No rank has all the visibilities.
    if (!candidates_) candidates_ = cheap_tiles(geometry_, case_.unchecked);
    if (candidates_->empty()) return;
    std::swap((*candidates_)[random_.below(candidates_->size())], candidates_->back());
    const std::uint32_t tile = candidates_->back();
    candidates_->pop_back();
    Grid own(geometry_.grid_side, Precision::f64, GridStorage::tiled);
    for (Grid* grid : {&own, &case_.grid}) grid->reserve({&tile, 1});
    add_expected(geometry_, values_, own);
    std::ranges::transform(uv::cells_of<double>(own, tile),
                           uv::cells_of<double>(case_.grid, tile).begin(),
                           [&](Complex cell) { return cell * std::conj(factor_); });
    std::erase(case_.unchecked, tile);
  }

  WeightedSums sums_of_grid() const {
    const Grid& grid = grid_.value();
    const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
    return WeightedSums::of(tiles.size(), [&](WeightedSums& sums, std::size_t n, std::size_t end) {
      for (; n < end; ++n) {
        const Grid::Box box = grid.box_of(tiles[n]);
        for (int y = box.y; y < box.y + box.height; ++y) {
          for (int x = box.x; x < box.x + box.width; ++x)
            sums.add(static_cast<std::uint64_t>(y) * grid.side() + x, grid.value(x, y));
        }
      }
    });
  }

  void make_grid() {
    grid_ = grid_for(*variant_, geometry_.grid_side, uv::covered_tiles(geometry_), settings_);
  }

  uv::Case case_;
  Geometry geometry_;
  std::span<Complex> values_;
  std::optional<Grid> grid_;
  Complex factor_ = 1;
  Random random_{std::random_device()()};
  std::optional<std::vector<std::uint32_t>> candidates_;  // For the sample.
  mutable FirstPass first_pass_;
  std::optional<uv::PointBeams> point_beams_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(uv::Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings) {
  return std::make_unique<GriddingTrial>(std::move(inputs), std::move(variant), settings);
}

}  // namespace fringe::gridding
