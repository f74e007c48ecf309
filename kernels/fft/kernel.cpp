#include "kernels/fft/kernel.hpp"

#include <algorithm>
#include <array>

#include "fringe/error.hpp"
#include "kernels/common/fft_plan.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/plane.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/uv/coverage.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {
namespace {

template <class Real>
class FftTrial final : public TypedTrial<Fft> {
 public:
  FftTrial(Case inputs, std::unique_ptr<Variant> variant, Settings settings)
      : TypedTrial(std::move(variant), std::move(settings)),
        inputs_(std::move(inputs)),
        tiles_(inputs_.grid.occupied_tiles()),
        grid_(inputs_.grid.side(), precision_of(settings_), GridStorage::tiled),
        plane_(grid_.side(), variant_->layout()) {
    grid_.reserve(tiles_);
    // The array's page faults are no part of any variant's preparation.
    plane_.clear();
  }

  void prepare() override { variant_->prepare(plane_.array(), tiles_, settings_); }

  // Each pass gets the grid with the other sign. A variant that kept the values or the result of
  // the pass before, and so skipped work, is then wrong.
  void reset() override {
    sign_ = -sign_;
    parallel_for(tiles_.size(), [&](std::size_t index) {
      std::ranges::transform(uv::cells_of<double>(inputs_.grid, tiles_[index]),
                             uv::cells_of<Real>(grid_, tiles_[index]).begin(),
                             [&](Complex value) { return std::complex<Real>(sign_ * value); });
    });
    plane_.clear();
    plane_.add(grid_);
  }

  void run() override { variant_->run(grid_); }

  Check check() const override {
    return compare_image([&](int y, std::span<double> pixels) { plane_.read(y, pixels); },
                         inputs_.grid, inputs_.expected, sign_);
  }

  Work work() const override {
    const std::uint64_t pixels = static_cast<std::uint64_t>(grid_.side()) * grid_.side();
    const double flops = fft_flops(static_cast<double>(pixels));
    const std::uint64_t cells = tiles_.size() * Grid::tile_side * Grid::tile_side;
    const double tiles = static_cast<double>(grid_.tiles_per_side()) * grid_.tiles_per_side();
    return {
        .items = pixels,
        .flops = flops,
        .executed_flops = variant_->executed_flops().value_or(flops),
        .compulsory_bytes = static_cast<double>((2 * cells + pixels) * sizeof(Real)),
        .counters = {{"occupied_tile_fraction", static_cast<double>(tiles_.size()) / tiles, "1"}}};
  }

 private:
  Case inputs_;
  std::vector<std::uint32_t> tiles_;
  Grid grid_;  // What the variant sees.
  Plane<Real> plane_;
  double sign_ = -1;
};

// Writing and reading both list what follows the tiles' numbers through this.
template <class AnyCase, class Visit>
void for_each_array(AnyCase& inputs, std::span<const std::uint32_t> tiles, const Visit& visit) {
  visit(std::span(inputs.expected.of_rows));
  visit(std::span(inputs.expected.of_columns));
  for (const std::uint32_t tile : tiles) visit(uv::cells_of<double>(inputs.grid, tile));
}

class FftKernel final : public uv::VisibilityKernel {
 public:
  explicit FftKernel(uv::FileReaders readers)
      : VisibilityKernel(
            {.name = "fft",
             .summary = "Transforms the Hermitian grid of a gridding problem to its image",
             .items = "pixels",
             .default_variant = "sparse",
             .traits = {.size_parameters = {"lambda", "theta"},
                        .model = "fft",
                        .demand = "pixels"}},
            std::move(readers)) {
    parameter("theta").default_value = default_theta;
  }

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    const uv::Problem problem = problem_for(settings, data, uv::Direction::gridding);
    store_case(case_of(problem, data), folder);
    return summary_of(problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

void store_case(const Case& inputs, const fs::path& folder) {
  const std::vector<std::uint32_t> tiles = inputs.grid.occupied_tiles();
  const std::array<std::int64_t, 2> sizes{inputs.grid.side(), std::ssize(tiles)};
  std::vector<std::span<const std::byte>> arrays{std::as_bytes(std::span(sizes)),
                                                 std::as_bytes(std::span(tiles))};
  for_each_array(inputs, tiles, [&](auto array) { arrays.push_back(std::as_bytes(array)); });
  store_arrays(folder, arrays);
}

Case load_case(const fs::path& folder) {
  StoredArrays stored(folder);
  const auto read = [&](auto array) { stored.read(array); };
  std::array<std::int64_t, 2> sizes{};
  read(std::span(sizes));
  const auto side = static_cast<int>(sizes[0]);
  std::vector<std::uint32_t> tiles(sizes[1]);
  read(std::span(tiles));
  Case inputs{Grid(side, Precision::f64, GridStorage::tiled),
              {std::vector<double>(side), std::vector<double>(side)}};
  inputs.grid.reserve(tiles);
  for_each_array(inputs, tiles, read);
  return inputs;
}

std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings) {
  return trial_in_precision<FftTrial>(std::move(inputs), std::move(variant), settings);
}

Case case_of(const uv::Problem& problem, const std::filesystem::path& data) {
  Grid grid = made_hermitian(gridding::expected_grid(problem.geometry(), problem.values.span()));
  Sums expected = expected_sums(grid);
  if (std::ranges::count(expected.of_rows, 0.0) == grid.side()) {
    throw InputError(data.string() +
                     ": the reference image is all zeros, which leaves no scale for an error; give "
                     "visibilities and kernels that are not zero");
  }
  return {std::move(grid), std::move(expected)};
}

std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers) {
  return std::make_unique<FftKernel>(std::move(readers));
}

}  // namespace fringe::fft
