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
      drain_(FRINGE_FOR_ISA(transform.isa(), gridding_loops<Real>)().drain),
      fill_(FRINGE_FOR_ISA(transform.isa(), degridding_loops<Real>)().fill),
      pitch_(pitch_for<Real>(reach + transform.shape().strips * transform.loops().lanes)),
      cells_(2 * pitch_ * (reach + transform.shape().support)) {}

template <class Real>
Patch<Real> Window<Real>::covered() {
  const std::size_t support = transform_.shape().support;
  return {corners_.left,
          corners_.top,
          {cells_.data(), pitch_, corners_.right - corners_.left + support,
           corners_.bottom - corners_.top + support}};
}

template <class Real>
void Window<Real>::drain(Grid& grid, WindowLocks& locks) {
  covered().for_each_part([&](const Patch<Real>& part) {
    auto* to = reinterpret_cast<Real*>(grid.cell<Real>(part.x, part.y));
    if (to == nullptr) return;  // No footprint reaches this tile.
    const std::scoped_lock lock(locks[grid.tile_of(part.x, part.y) % locks.size()]);
    drain_(part.cells, to, grid.row_stride());
  });
}

template <class Real>
void Window<Real>::fill(const Corners& corners, const Grid& grid) {
  corners_ = corners;
  covered().for_each_part([&](const Patch<Real>& part) {
    const auto* from = reinterpret_cast<const Real*>(grid.cell<Real>(part.x, part.y));
    if (from != nullptr) fill_(part.cells, from, grid.row_stride());
  });
}

template class Window<float>;
template class Window<double>;

}  // namespace fringe::uv
