// Aw-kernels by direct convolution, as the SOW's reference code makes them.
#pragma once

#include <optional>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// Gives each visibility's kernel. The product of two A-kernels is kept while it stays the same.
template <class Real>
class DirectKernels {
 public:
  using Tap = std::complex<Real>;

  // `geometry` must outlive this object. It need have no beams.
  explicit DirectKernels(const Geometry& geometry);

  // Forgets the product and the count of flops.
  void restart();
  // Valid until the next call.
  const Tap* of(std::size_t n) {
    const Tap* w_kernel = &w_taps_[geometry_.footprints[n].kernel * taps_];
    return geometry_.beams == nullptr ? w_kernel : combine(geometry_.beam_pairs[n], w_kernel);
  }
  double flops() const { return flops_; }

 private:
  const Tap* combine(BeamPair pair, const Tap* w_kernel);
  void convolve(const Tap* a, const Tap* b, std::vector<Tap>& out);

  const Geometry& geometry_;
  std::size_t taps_;
  Buffer<Tap> w_taps_;
  Buffer<Tap> a_taps_;
  std::optional<BeamPair> pair_;
  std::vector<Tap> product_;
  std::vector<Tap> kernel_;
  double flops_ = 0;
};

}  // namespace fringe::uv
