// The transform that convolves kernels of one support: its size, its loops and its cost.
#pragma once

#include <vector>

#include "fringe/grid.hpp"
#include "kernels/uv/aw/loops.hpp"

namespace fringe::uv {

enum class Convolution {
  exact,    // At a size of support + support / 2 or more.
  wrapped,  // At an odd support itself, or the next size that has no prime factor above 7.
};

template <class Real>
class Transform {
 public:
  Transform(int support, Convolution convolution, Isa isa);
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  Isa isa() const { return isa_; }
  const PatchShape<Real>& shape() const { return shape_; }
  const PatchLoops<Real>& loops() const { return loops_; }
  const PatchTransforms<Real>& transforms() const { return transforms_; }

  // Each is a whole number of vectors.
  std::size_t patch_reals() const { return reals(shape_.strips * shape_.support); }
  std::size_t spectrum_reals() const { return reals(shape_.bands * shape_.size); }
  std::size_t scratch_reals() const {
    return reals((shape_.strips + 1) * shape_.bands * loops_.lanes + shape_.size);
  }

  // From and to taps stored as [j][i]. pack() leaves the spare lanes as they are.
  void pack(const Complex* taps, double scale, Real* patch) const;
  void unpack(const Real* patch, Complex* taps) const;

  // Along both axes, without the spare lanes and the operations that pruning drops.
  double forward_flops() const { return line_flops(true) * (shape_.support + shape_.size); }
  double inverse_flops() const { return line_flops(false) * (shape_.support + shape_.size); }
  double frequencies() const { return shape_.size * shape_.size; }

 private:
  std::size_t reals(std::size_t elements) const { return 2 * elements * loops_.lanes; }
  double line_flops(bool forward) const;

  Isa isa_;
  PatchLoops<Real> loops_;
  PatchShape<Real> shape_{};
  PatchTransforms<Real> transforms_{};
  std::vector<int> radices_;
  std::vector<Real> roots_;
};

}  // namespace fringe::uv
