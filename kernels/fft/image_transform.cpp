#include "kernels/fft/image_transform.hpp"

#include "kernels/common/fft_plan.hpp"
#include "kernels/fft/dense.hpp"
#include "kernels/fft/plane.hpp"
#include "kernels/fft/pruned.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {

// For one image, measuring a plan would take longer than it saves, so FFTW only estimates.
double pruned_transform(const Grid& grid, const RowSink& sink) {
  PrunedTransform<double> transform(grid.side(), grid.occupied_tiles(), {});
  const double flops = transform.flops();
  std::move(transform).run_once(grid, sink);
  return flops;
}

double pruned_transform_bytes(int side, std::span<const std::uint32_t> tiles) {
  return static_cast<double>(occupied_frequencies(side, tiles).size() * side * sizeof(Complex));
}

namespace {

void transform_whole(Fft& transform, const Settings& settings, const Grid& grid,
                     const RowSink& sink) {
  const int side = grid.side();
  Plane<double> plane(side, transform.layout());
  transform.prepare(plane.array(), grid.occupied_tiles(), settings);
  plane.add(grid);
  transform.run(grid);

  constexpr int batch = 16;
  std::vector<Buffer<double>> scratch(team_size());
  parallel_for((side + batch - 1) / batch, [&](std::size_t index) {
    const int first = static_cast<int>(index) * batch;
    Buffer<double>& pixels = scratch[thread_index()];
    pixels.resize(static_cast<std::size_t>(std::min(batch, side - first)) * side);
    plane.read(first, pixels.span());
    sink(first, pixels.span());
  });
}

}  // namespace

double dense_transform(const Grid& grid, const RowSink& sink) {
  DenseFft<double> transform(FftLayout::complex);
  Settings settings;
  settings.set("plan", "estimate");
  transform_whole(transform, settings, grid, sink);
  return fft_flops(static_cast<double>(grid.side()) * grid.side());
}

void transform_by(const VariantInfo& variant, const Grid& grid, const RowSink& sink) {
  Settings settings;
  settings.set("precision", "f64");
  transform_whole(dynamic_cast<Fft&>(*variant.create(settings)), settings, grid, sink);
}

double dense_transform_bytes(int side) {
  return static_cast<double>(side) * side * sizeof(Complex);
}

}  // namespace fringe::fft
