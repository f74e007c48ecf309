#include "jobs/sky/aw_tables.hpp"

#include <numeric>
#include <unordered_map>

#include "fringe/error.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/image_transform.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/wide_field/field.hpp"
#include "support/parallel.hpp"

namespace fringe::jobs {
namespace {

// What a table makes of a visibility at w = 0, at the phase centre.
double gain_at_origin(const KernelTable& kernels) {
  const Complex* const taps =
      kernels.kernel(uv::Closest(kernels.plane_w).to(0) * kernels.kernels_per_plane());
  return std::abs(std::accumulate(taps, taps + kernels.taps_per_kernel(), Complex()));
}

}  // namespace

AwTables::AwTables(const GridInputs& inputs)
    : inputs_(inputs),
      kernels_(inputs.read_kernels()),
      beams_(kernels_.beams.value()),
      finder_(inputs.visibilities.string(), beams_, kernels_.w.support),
      locator_(inputs.side(), inputs.problem.lambda, kernels_.w),
      centre_jones_(jones_at(0, 0)) {}

void AwTables::start_block(const VisibilityBlock& block) { finder_.start_block(block); }

void AwTables::start_row(const VisibilityBlock& block, std::size_t row, float* weights) {
  const double* const uvw_m = &block.uvw_m[3 * row];
  if (!std::isfinite(block.time_mjd.at(row))) {
    tally_.not_finite += block.channels();
    std::fill_n(weights, block.channels(), 0);
    return;
  }
  finder_.start_row(block, row);
  locator_.locate(uvw_m, block.frequency_hz, false);
  for (std::size_t n = 0; n < block.channels(); ++n) {
    if (weights[n] > 0 && tally_.admits(locator_.position(n), uvw_m, block.frequency_hz[n],
                                        inputs_.problem, kernels_.w)) {
      ++tally_.used;
    } else {
      weights[n] = 0;
    }
  }
}

// The second kernel is not conjugated in the convolution, so it has stations of its own.
AwTables::Stations AwTables::stations(std::size_t channel) const {
  const BeamPair pair = finder_.pair(channel);
  return {pair.first, static_cast<std::uint32_t>(beams_.size()) + pair.second};
}

std::vector<std::string> AwTables::warnings() const {
  return tally_.warnings(inputs_.visibilities.string(), inputs_.problem, kernels_.w);
}

// For each station, so many pixels from the phase centre.
std::vector<Complex> AwTables::jones_at(int x, int y) const {
  const int support = beams_.support, middle = (support - 1) / 2;
  std::vector<Complex> waves, jones(2 * beams_.size());
  for (int j = -middle; j < support - middle; ++j) {
    for (int i = -middle; i < support - middle; ++i)
      waves.push_back(wide_field::turned(-1.0 * (i * x + j * y) / inputs_.side()));
  }
  for (std::size_t kernel = 0; kernel < beams_.size(); ++kernel) {
    jones[kernel] =
        std::inner_product(waves.begin(), waves.end(), beams_.kernel(kernel), Complex());
    jones[beams_.size() + kernel] = std::conj(jones[kernel]);
  }
  return jones;
}

WideFieldProblem::Screens AwTables::screens_at(std::span<const std::uint64_t> pixels) const {
  const std::int64_t side = inputs_.side();
  require_memory(2.0 * sizeof(Complex) * static_cast<double>(pixels.size() * beams_.size()),
                 "the check of Aw-projection");
  const auto known = std::make_shared<std::unordered_map<std::uint64_t, std::vector<Complex>>>();
  for (const std::uint64_t pixel : pixels) (*known)[pixel];
  parallel_for(pixels.size(), [&](std::size_t n) {
    const auto pixel = static_cast<std::int64_t>(pixels[n]);
    known->at(pixel) = jones_at(static_cast<int>(pixel % side - side / 2),
                                static_cast<int>(pixel / side - side / 2));
  });
  const auto jones = [known, side, lambda = inputs_.problem.lambda](std::uint32_t station, double l,
                                                                    double m) {
    const auto found = known->find((std::lround(m * lambda) + side / 2) * side +
                                   std::lround(l * lambda) + side / 2);
    // A pixel beyond the horizon is asked for as the centre, and its sum is not used.
    const Complex gain = found != known->end() ? found->second[station] : 0;
    return std::array<Complex, 4>{gain, 0, 0, gain};
  };
  return {.stations = static_cast<std::uint32_t>(2 * beams_.size()), .jones = jones};
}

template <class Real>
void AwTables::invert(const Choice& gridder, const WideFieldProblem& problem,
                      std::span<const std::complex<Real>> values, std::span<Real> image) const {
  require_memory((uv::bytes_per_visibility + sizeof(BeamPair)) * static_cast<double>(values.size()),
                 "a batch of Aw-projection");
  Buffer<Footprint> footprints(values.size());
  Buffer<BeamPair> pairs(values.size());
  Buffer<Complex> kept(values.size());
  std::size_t count = 0;
  uv::Locator locator = locator_;
  for (std::size_t row = 0; row < problem.rows();
       ++row, values = values.subspan(locator.footprints().size())) {
    locator.locate(problem.uvw_m[row].data(), problem.channels_of(row), false);
    const auto [first, second] = problem.screens.row_stations[row];
    for (std::size_t n = 0; n < locator.footprints().size(); ++n) {
      if (values[n] == Real{0}) continue;
      footprints[count] = locator.footprints()[n];
      pairs[count] = {first, second - static_cast<std::uint32_t>(beams_.size())};
      kept[count++] = values[n];
    }
  }
  if (count == 0) {
    std::ranges::fill(image, 0);
    return;
  }
  const int side = inputs_.side();
  const Geometry geometry{side, footprints.span().first(count), &kernels_.w, &beams_,
                          pairs.span().first(count)};
  const auto variant = gridding::as_gridder(gridder.variant->create(gridder.settings), true);
  Grid grid = gridding::grid_for(*variant, side, uv::covered_tiles(geometry), gridder.settings);
  variant->prepare(geometry, gridder.settings);
  variant->run(kept.span().first(count), grid);
  // The transform divides by the number of cells, and the mirror image counts each value twice.
  const double scale = 0.5 * side * side / gain_at_origin(kernels_.w);
  fft::pruned_transform(fft::made_hermitian(grid), [&](int row, std::span<const double> pixels) {
    std::ranges::transform(pixels, &image[static_cast<std::size_t>(row) * side],
                           [&](double pixel) { return static_cast<Real>(pixel * scale); });
  });
}
template void AwTables::invert(const Choice&, const WideFieldProblem&,
                               std::span<const std::complex<float>>, std::span<float>) const;
template void AwTables::invert(const Choice&, const WideFieldProblem&, std::span<const Complex>,
                               std::span<double>) const;

}  // namespace fringe::jobs
