#include "kernels/common/cuda/arithmetic.cuh"
#include "kernels/fft/cuda/spectrum.hpp"

namespace fringe::fft::cuda {
namespace {

using gpu::Pair;
using uv::cuda::tile_cells;
using uv::cuda::tile_side;

constexpr int threads = 128;

// Half of a cell goes to its frequency, and half, conjugated, to the opposite one.
template <class Real>
__global__ void scatter_tiles(Spectrum<Real> spectrum) {
  const int side = spectrum.side;
  const auto add = [&](int x, int y, Pair<Real> term) {
    if (x <= side / 2)
      gpu::add_atomically(spectrum.half + y * (side / 2 + std::size_t{1}) + x, term);
  };
  const uv::cuda::Corner tile = spectrum.tiles[blockIdx.x];
  for (int n = threadIdx.x; n < tile_cells; n += threads) {
    const int column = tile.x + n % tile_side;
    const int row = tile.y + n / tile_side;
    if (column >= side || row >= side) continue;
    const int x = (column + side - side / 2) % side;
    const int y = (row + side - side / 2) % side;
    const Pair<Real> cell = spectrum.packed[std::size_t{blockIdx.x} * tile_cells + n];
    const Pair<Real> term =
        gpu::plus_product({}, gpu::plus_product({}, spectrum.factors[x], spectrum.factors[y]),
                          Pair<Real>{cell.re / 2, cell.im / 2});
    add(x, y, term);
    add((side - x) % side, (side - y) % side, gpu::conjugate(term));
  }
}

}  // namespace

template <class Real>
void Spectrum<Real>::scatter() const {
  gpu::launch(scatter_tiles<Real>, tile_count, threads, 0, *this);
}

template struct Spectrum<float>;
template struct Spectrum<double>;

}  // namespace fringe::fft::cuda
