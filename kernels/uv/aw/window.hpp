// A thread's private copy of a part of the grid, with real and imaginary parts in separate rows.
#pragma once

#include <array>
#include <mutex>

#include "fringe/geometry.hpp"
#include "kernels/uv/aw/transform.hpp"
#include "kernels/uv/tuned/workspace.hpp"

namespace fringe::uv {

// A tile of the grid is guarded by the lock at its number, modulo the count.
using WindowLocks = std::array<std::mutex, 1021>;

// The least box that holds some footprints' lowest cells.
struct Corners {
  int left, top, right, bottom;  // Inclusive.

  static Corners of(const Footprint& f) { return {f.x, f.y, f.x, f.y}; }
  Corners with(const Footprint& f) const {
    return {std::min(left, f.x), std::min(top, f.y), std::max(right, f.x), std::max(bottom, f.y)};
  }
  int reach() const { return std::max(right - left, bottom - top) + 1; }
};

template <class Real>
class Window {
 public:
  // For corners that reach no further than `reach`. `transform` must outlive it.
  Window(const Transform<Real>& transform, int reach);

  // Gridding. The cells are zero at first, and again after drain().
  void place(const Corners& corners) { corners_ = corners; }
  // Adds conj(patch) · value at the footprint whose lowest cell is (x, y).
  void add(int x, int y, const PatchTerm<Real>& term) {
    transform_.loops().add(transform_.shape(), term, at(x, y), pitch_);
  }
  void drain(Grid& grid, WindowLocks& locks);

  // Degridding. take() gives the conjugates of the cells under a footprint.
  void fill(const Corners& corners, const Grid& grid);
  void take(int x, int y, Real* patch) {
    transform_.loops().take(transform_.shape(), at(x, y), pitch_, patch);
  }

 private:
  Real* at(int x, int y) { return &cells_[2 * pitch_ * (y - corners_.top) + (x - corners_.left)]; }
  Patch<Real> covered();

  const Transform<Real>& transform_;
  decltype(GriddingLoops<Real>::drain) drain_;
  decltype(DegriddingLoops<Real>::fill) fill_;
  std::size_t pitch_;
  Buffer<Real> cells_;
  Corners corners_{};
};

}  // namespace fringe::uv
