#include "kernels/uv/aw/window.hpp"

namespace fringe::uv {
namespace {

// An odd number of cache lines, so that the rows of a footprint fall into different cache sets.
template <class Real>
std::size_t pitch_for(std::size_t cells) {
  constexpr std::size_t per_line = 64 / sizeof(Real);
  return ((cells / per_line + 1) | 1U) * per_line;
}

}  // namespace

template <class Real>
Window<Real>::Window(const Transform<Real>& transform, int reach)
    : transform_(transform),
      pitch_(pitch_for<Real>(reach + transform.shape().strips * transform.loops().lanes)),
      cells_(2 * pitch_ * (reach + transform.shape().support)) {}

// Visits the covered part of each of the grid's tiles.
template <class Real>
template <class Visit>
void Window<Real>::for_each_piece(const Visit& visit) const {
  const int right = corners_.right + transform_.shape().support;
  const int bottom = corners_.bottom + transform_.shape().support;
  const auto room = [](int cell) { return Grid::tile_side - cell % Grid::tile_side; };
  for (int y = corners_.top; y < bottom; y += room(y)) {
    for (int x = corners_.left; x < right; x += room(x))
      visit(Grid::Box{x, y, std::min(room(x), right - x), std::min(room(y), bottom - y)});
  }
}

template <class Real>
void Window<Real>::drain(Grid& grid, WindowLocks& locks) {
  for_each_piece([&](const Grid::Box& box) {
    std::complex<Real>* first = grid.cell<Real>(box.x, box.y);
    if (first == nullptr) return;  // No footprint reaches this tile.
    const std::scoped_lock lock(locks[grid.tile_of(box.x, box.y) % locks.size()]);
    for (int row = 0; row < box.height; ++row) {
      Real* __restrict out = reinterpret_cast<Real*>(first + row * grid.row_stride());
      Real* __restrict re = at(box.x, box.y + row);
      Real* __restrict im = re + pitch_;
      for (std::ptrdiff_t x = 0; x < box.width; ++x) {
        out[2 * x] += std::exchange(re[x], 0);
        out[2 * x + 1] += std::exchange(im[x], 0);
      }
    }
  });
}

template <class Real>
void Window<Real>::fill(const Corners& corners, const Grid& grid) {
  corners_ = corners;
  for_each_piece([&](const Grid::Box& box) {
    const std::complex<Real>* first = grid.cell<Real>(box.x, box.y);
    if (first == nullptr) return;
    for (int row = 0; row < box.height; ++row) {
      const Real* __restrict in = reinterpret_cast<const Real*>(first + row * grid.row_stride());
      Real* __restrict re = at(box.x, box.y + row);
      Real* __restrict im = re + pitch_;
      for (std::ptrdiff_t x = 0; x < box.width; ++x) {
        re[x] = in[2 * x];
        im[x] = in[2 * x + 1];
      }
    }
  });
}

template class Window<float>;
template class Window<double>;

}  // namespace fringe::uv
