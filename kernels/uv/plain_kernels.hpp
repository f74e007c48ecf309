// The kernels that reference answers are computed with. No variant uses this.
#pragma once

#include <optional>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// One thread's. It keeps the convolution of the last pair of A-kernels.
class PlainKernels {
 public:
  explicit PlainKernels(const Geometry& geometry) : geometry_(geometry) {}

  // `taps` convolved with the A-kernels of visibility `n`, if there are any. Valid until the next
  // call.
  std::span<const Complex> with_beams(std::size_t n, const Complex* taps);
  std::span<const Complex> of(std::size_t n) {
    return with_beams(n, geometry_.kernels->kernel(geometry_.footprints[n].kernel));
  }

 private:
  const Geometry& geometry_;
  std::optional<BeamPair> pair_;
  std::vector<Complex> product_;
  std::vector<Complex> kernel_;
};

// About how many visibilities get an Aw answer: at support 15, some twenty seconds of one core.
std::size_t affordable_aw_answers(int support);

}  // namespace fringe::uv
