#include "kernels/degridding/trial.hpp"

#include <fmt/format.h>

#include <deque>
#include <limits>

#include "kernels/common/weighted_sums.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/degridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/probes.hpp"
#include "kernels/uv/work.hpp"
#include "support/parallel.hpp"

namespace fringe::degridding {
namespace {

class DegriddingTrial final : public TypedTrial<Degridder> {
 public:
  DegriddingTrial(uv::Case inputs, std::unique_ptr<Variant> variant, Settings settings)
      : TypedTrial(as_degridder(std::move(variant), inputs.problem.kernels.beams.has_value()),
                   std::move(settings)),
        case_(std::move(inputs)),
        geometry_(case_.problem.geometry()),
        tiles_(case_.grid.occupied_tiles()),
        grid_(geometry_.grid_side, precision_of(settings_), variant_->storage()),
        values_(geometry_.footprints.size()) {
    grid_.reserve(tiles_);
  }

  void prepare() override { variant_->prepare(geometry_, settings_); }

  // Each pass gets the grid times i, and values of NaN. A variant that kept anything of the pass
  // before, or that leaves a value unset, is then wrong.
  void reset() override {
    if (is_sampled()) widen_sample(case_, random_);
    factor_ *= Complex(0, 1);
    copy_tiles(case_.grid, tiles_, factor_, grid_);
    parallel_ranges(values_.size(), team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      std::fill(values_.begin() + begin, values_.begin() + end,
                                std::numeric_limits<double>::quiet_NaN());
                    });
  }

  void run() override { variant_->run(grid_, values_.span()); }

  Check check() const override {
    Check check = compare_values(values_.span(), case_, factor_);
    if (!is_sampled()) return check;
    const auto add = [&](WeightedSums& sums, std::size_t n, std::size_t end) {
      for (; n < end; ++n) sums.add(n, values_[n]);
    };
    keep_worse(check, first_pass_.compare(WeightedSums::of(values_.size(), add), factor_),
               "values outside the sample");
    return check;
  }

  std::vector<NamedArray> named_arrays() const override {
    return uv::arrays_of(geometry_, values_.data(), grid_);
  }

  Work work() const override { return uv::work_of(*variant_, geometry_, grid_.precision(), 1); }

  Check check_every_output() override {
    if (!is_sampled()) return {};
    const uv::PointBeams& beams = point_beams_.emplace(geometry_);
    Buffer<Complex>& expected = case_.problem.values;
    set_expected(beams.without_beams(), case_.grid, expected.span());
    for (std::size_t n = 0; n < expected.size(); ++n) expected[n] *= beams.gain(n);
    case_.unchecked.clear();
    geometry_ = beams.with_beams();
    prepare();
    Check check;
    keep_worse(check, checked_pass(*this), "with A-kernels of one tap");
    return check;
  }

  Check check_promises(std::unique_ptr<Variant> fresh) override {
    variant_.reset();
    grid_ = Grid(1, grid_.precision(), GridStorage::tiled);
    const std::array<uv::Excerpt, 2> batches = uv::two_batches(case_.problem.geometry());
    const auto degridder = as_degridder(std::move(fresh), geometry_.beams != nullptr);
    std::deque<Grid> grids;
    std::deque<std::vector<Complex>> arrays;
    Check worst;
    const auto read = [&](const Geometry& batch, const char* when) {
      const std::vector<std::uint32_t> tiles = uv::covered_tiles(batch);
      Grid& grid =
          grids.emplace_back(batch.grid_side, precision_of(settings_), degridder->storage());
      grid.reserve(tiles);
      factor_ *= Complex(0, 1);
      copy_tiles(case_.grid, tiles, factor_, grid);
      std::vector<Complex>& actual = arrays.emplace_back(batch.footprints.size(), NAN);
      degridder->run(grid, actual);
      std::vector<Complex> expected(actual.size());
      set_expected(batch, case_.grid, expected);
      Difference all;
      for (std::size_t n = 0; n < actual.size(); ++n) all.take(actual[n], factor_ * expected[n], n);
      keep_worse(worst, {.error = all.relative(), .worst = fmt::format("visibility {}", all.place)},
                 when);
    };
    degridder->prepare(batches[0].geometry(), settings_);
    read(batches[0].geometry(), "on a small batch");
    read(batches[0].geometry(), "run() must use the grid and the values that it is given");
    degridder->prepare(batches[1].geometry(), settings_);
    read(batches[1].geometry(), "a second prepare() must start a new batch");
    return worst;
  }

 private:
  bool is_sampled() const { return !case_.unchecked.empty(); }

  uv::Case case_;
  Geometry geometry_;
  std::vector<std::uint32_t> tiles_;
  Grid grid_;
  Buffer<Complex> values_;
  Complex factor_ = 1;
  Random random_{std::random_device()()};
  mutable FirstPass first_pass_;
  std::optional<uv::PointBeams> point_beams_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(uv::Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings) {
  return std::make_unique<DegriddingTrial>(std::move(inputs), std::move(variant), settings);
}

}  // namespace fringe::degridding
