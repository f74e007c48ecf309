#include "kernels/uv/aw/direct.hpp"

#include <algorithm>

namespace fringe::uv {
namespace {

template <class Tap>
Buffer<Tap> converted(const Buffer<Complex>& taps) {
  require_memory(static_cast<double>(taps.size()) * sizeof(Tap), "a copy of the kernels");
  Buffer<Tap> copy(taps.size());
  for (std::size_t n = 0; n < taps.size(); ++n) copy[n] = Tap(taps[n]);
  return copy;
}

}  // namespace

template <class Real>
DirectKernels<Real>::DirectKernels(const Geometry& geometry)
    : geometry_(geometry),
      taps_(geometry.kernels->taps_per_kernel()),
      w_taps_(converted<Tap>(geometry.kernels->taps)),
      product_(taps_),
      kernel_(taps_) {
  if (geometry.beams != nullptr) a_taps_ = converted<Tap>(geometry.beams->taps);
}

template <class Real>
void DirectKernels<Real>::restart() {
  pair_.reset();
  flops_ = 0;
}

template <class Real>
auto DirectKernels<Real>::combine(BeamPair pair, const Tap* w_kernel) -> const Tap* {
  if (pair_ != pair)
    convolve(&a_taps_[pair.first * taps_], &a_taps_[pair.second * taps_], product_);
  pair_ = pair;
  convolve(product_.data(), w_kernel, kernel_);
  return kernel_.data();
}

// Adds a shifted copy of b for each tap of a, leaving out what the cut would drop.
template <class Real>
void DirectKernels<Real>::convolve(const Tap* a, const Tap* b, std::vector<Tap>& out) {
  const int side = geometry_.kernels->support;
  const int cut = (side - 1) / 2;
  std::ranges::fill(out, Tap{});
  double reach = 0;
  for (int down = -cut; down < side - cut; ++down) {
    reach += side - std::abs(down);
    for (int right = -cut; right < side - cut; ++right) {
      const Tap scale = *a++;
      for (int y = std::max(0, down); y < std::min(side, side + down); ++y) {
        for (int x = std::max(0, right); x < std::min(side, side + right); ++x) {
          const Tap tap = b[(y - down) * side + x - right];
          out[y * side + x] += Tap(scale.real() * tap.real() - scale.imag() * tap.imag(),
                                   scale.real() * tap.imag() + scale.imag() * tap.real());
        }
      }
    }
  }
  flops_ += 8 * reach * reach;
}

template class DirectKernels<float>;
template class DirectKernels<double>;

}  // namespace fringe::uv
