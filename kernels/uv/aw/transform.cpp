#include "kernels/uv/aw/transform.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <optional>

namespace fringe::uv {
namespace {

int divide_up(int count, int size) { return (count + size - 1) / size; }

// Nothing if `size` has a prime factor above 7.
std::optional<std::vector<int>> radices_of(int size) {
  std::vector<int> radices;
  // The last stage has no twiddles, so the largest radix goes there.
  for (const int radix : {8, 7, 5, 4, 3, 2}) {
    // 4 × 4 is cheaper than 8 × 2.
    for (; size % radix == 0 && !(radix == 8 && size % 32 == 16); size /= radix)
      radices.insert(radices.begin(), radix);
  }
  if (size != 1) return std::nullopt;
  return radices;
}

// Of kernels/common/butterflies.hpp.
int butterfly_flops(int radix) {
  if (radix % 2 == 1) return 8 * (radix / 2) * (radix / 2 + 1);
  return radix == 2 ? 4 : (radix == 4 ? 16 : 56);
}

int mixed_radix_flops(int size, const std::vector<int>& radices) {
  int flops = 0;
  int blocks = 1;
  for (const int radix : radices) {
    flops += size / radix * butterfly_flops(radix) + 6 * (radix - 1) * (size / radix - blocks);
    blocks *= radix;
  }
  return flops;
}

int size_for(int support, Convolution convolution, int lanes) {
  if (convolution == Convolution::wrapped) {
    // At an even support, each of the two convolutions moves the peak by a cell, and the largest
    // taps that the cut drops would wrap around.
    int size = support % 2 == 1 ? support : support + 2;
    while (!radices_of(size)) ++size;
    return size;
  }
  int best = 0;
  int least = std::numeric_limits<int>::max();
  for (int size = support + support / 2; size <= 2 * support; ++size) {
    if (has_fixed_transform(support, size)) return size;
    const std::optional<std::vector<int>> radices = radices_of(size);
    if (!radices) continue;
    // A stage over a line costs about as much as four flops an element.
    const int stages = static_cast<int>(radices->size()) + 3;
    const int cost = (divide_up(support, lanes) + divide_up(size, lanes)) *
                     (mixed_radix_flops(size, *radices) + 4 * stages * size);
    if (cost < least) best = size;
    least = std::min(least, cost);
  }
  return best;
}

}  // namespace

template <class Real>
Transform<Real>::Transform(int support, Convolution convolution, Isa isa)
    : isa_(isa), loops_(FRINGE_FOR_ISA(isa, patch_loops<Real>)()) {
  const int size = size_for(support, convolution, loops_.lanes);
  radices_ = radices_of(size).value();
  for (int k = 0; k < size; ++k) {
    const Complex root = std::polar(1.0, -2 * std::numbers::pi * k / size);
    roots_.insert(roots_.end(), {static_cast<Real>(root.real()), static_cast<Real>(root.imag())});
  }
  shape_ = {.support = support,
            .size = size,
            .strips = divide_up(support, loops_.lanes),
            .bands = divide_up(size, loops_.lanes),
            .radices = radices_.data(),
            .stages = static_cast<int>(radices_.size()),
            .roots = roots_.data()};
  transforms_ = FRINGE_FOR_ISA(isa, patch_transforms<Real>)(support, size);
}

template <class Real>
void Transform<Real>::pack(const Complex* taps, double scale, Real* patch) const {
  const int support = shape_.support, lanes = loops_.lanes;
  for (int x = 0; x < support; x += lanes) {
    for (int y = 0; y < support; ++y, patch += reals(1)) {
      const Complex* from = taps + y * support + x;
      for (int lane = 0; lane < std::min(lanes, support - x); ++lane) {
        patch[lane] = static_cast<Real>(scale * from[lane].real());
        patch[lanes + lane] = static_cast<Real>(scale * from[lane].imag());
      }
    }
  }
}

template <class Real>
void Transform<Real>::unpack(const Real* patch, Complex* taps) const {
  const int support = shape_.support, lanes = loops_.lanes;
  for (int x = 0; x < support; x += lanes) {
    for (int y = 0; y < support; ++y, patch += reals(1)) {
      for (int lane = 0; lane < std::min(lanes, support - x); ++lane)
        taps[y * support + x + lane] = {patch[lane], patch[lanes + lane]};
    }
  }
}

template <class Real>
double Transform<Real>::line_flops(bool forward) const {
  const int support = shape_.support, size = shape_.size;
  if (!has_fixed_transform(support, size)) return mixed_radix_flops(size, radices_);
  const int length = size / 3;
  const auto is_tap = [&](int n) { return (n + (support - 1) / 2) % size < support; };
  int flops = 3 * butterfly_flops(length);
  for (int m = 0; m < length; ++m) {
    int plain = 0, turned = 0;  // The taps of this butterfly whose root is 1, and the others.
    for (int n = m; n < size; n += length) (n % 3 == 0 ? plain : turned) += is_tap(n) ? 1 : 0;
    if (turned == 0) {
      flops += forward ? 0 : 4;
    } else {
      flops += forward ? 4 + 4 * turned + 4 * plain : 10 + 2 * turned + 2 * plain;
    }
  }
  return flops;
}

template class Transform<float>;
template class Transform<double>;

}  // namespace fringe::uv
