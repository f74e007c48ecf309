#include "kernels/fft/image_transform.hpp"

#include "kernels/fft/dense.hpp"
#include "kernels/fft/plane.hpp"
#include "kernels/fft/pruned.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {

// For one image, measuring a plan would take longer than it saves, so FFTW only estimates.
void pruned_transform(const Grid& grid, const RowSink& sink) {
  PrunedTransform<double>(grid.side(), grid.occupied_tiles(), {}).run_once(grid, sink);
}

double pruned_transform_bytes(int side, std::span<const std::uint32_t> tiles) {
  return static_cast<double>(occupied_frequencies(side, tiles).size() * side * sizeof(Complex));
}

void dense_transform(const Grid& grid, const RowSink& sink) {
  const int side = grid.side();
  DenseFft<double> transform(FftLayout::complex);
  Plane<double> plane(side, transform.layout());
  Settings settings;
  settings.set("plan", "estimate");
  transform.prepare(plane.array(), {}, settings);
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

double dense_transform_bytes(int side) {
  return static_cast<double>(side) * side * sizeof(Complex);
}

}  // namespace fringe::fft
