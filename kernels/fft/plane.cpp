#include "kernels/fft/plane.hpp"

#include <fmt/format.h>

#include <limits>

#include "kernels/fft/centring.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {
namespace {

std::size_t row_stride_of(std::size_t side, FftLayout layout) {
  if (layout == FftLayout::real) return side;
  return 2 * (layout == FftLayout::complex ? side : side / 2 + 1);
}

}  // namespace

template <class Real>
Plane<Real>::Plane(int side, FftLayout layout)
    : layout_(layout), array_{side, row_stride_of(side, layout)} {
  const std::size_t count = array_.row_stride * side;
  require_memory(static_cast<double>(count * sizeof(Real)),
                 fmt::format("the array of a {0} x {0} transform", side));
  numbers_.resize(count);
  array_.data = numbers_.data();
}

template <class Real>
void Plane<Real>::clear() {
  const Real value = layout_ == FftLayout::real ? std::numeric_limits<Real>::quiet_NaN() : 0;
  parallel_ranges(numbers_.size(), team_size(),
                  [&](std::size_t, std::size_t begin, std::size_t end) {
                    std::fill(numbers_.begin() + begin, numbers_.begin() + end, value);
                  });
}

template <class Real>
void Plane<Real>::add(const Grid& grid) {
  if (layout_ == FftLayout::real) return;
  const Centring<double> centring(grid.side());
  const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
  const bool is_half = layout_ == FftLayout::half;
  // A cell and its mirror image add to the same place, so the mirrored ones have their own loop.
  for (const bool mirrored : {false, true}) {
    if (mirrored && !is_half) break;
    const auto place = [&](int k) { return mirrored ? centring.opposite(k) : k; };
    parallel_for(tiles.size(), [&](std::size_t index) {
      const Grid::Box box = grid.box_of(tiles[index]);
      for (int y = box.y; y < box.y + box.height; ++y) {
        const int ky = centring.frequency_of(y);
        const Complex factor = centring.factor(ky) * (is_half ? 0.5 : 1);
        auto* row = reinterpret_cast<std::complex<Real>*>(array_.row<Real>(place(ky)));
        for (int x = box.x; x < box.x + box.width; ++x) {
          const int kx = centring.frequency_of(x);
          if (is_half && place(kx) > grid.side() / 2) continue;
          const Complex value = grid.value(x, y) * factor * centring.factor(kx);
          row[place(kx)] += std::complex<Real>(mirrored ? std::conj(value) : value);
        }
      }
    });
  }
}

template <class Real>
void Plane<Real>::read(int first_row, std::span<double> pixels) const {
  const std::size_t side = array_.side;
  const std::size_t step = layout_ == FftLayout::complex ? 2 : 1;
  for (std::size_t row = 0; row < pixels.size() / side; ++row) {
    const Real* from = array_.row<Real>(first_row + row);
    for (std::size_t x = 0; x < side; ++x) pixels[row * side + x] = from[x * step];
  }
}

template class Plane<float>;
template class Plane<double>;

}  // namespace fringe::fft
