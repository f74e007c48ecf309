#include "kernels/uv/plain_kernels.hpp"

#include <algorithm>
#include <cmath>

namespace fringe::uv {
namespace {

void convolve(const Complex* a, const Complex* b, int side, std::vector<Complex>& out) {
  out.assign(static_cast<std::size_t>(side) * side, 0);
  const int cut = (side - 1) / 2;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      double real = 0;
      double imaginary = 0;
      for (int j = std::max(0, y + cut - side + 1); j <= std::min(side - 1, y + cut); ++j) {
        for (int i = std::max(0, x + cut - side + 1); i <= std::min(side - 1, x + cut); ++i) {
          const Complex p = a[j * side + i];
          const Complex q = b[(y + cut - j) * side + x + cut - i];
          real += p.real() * q.real() - p.imag() * q.imag();
          imaginary += p.real() * q.imag() + p.imag() * q.real();
        }
      }
      out[y * side + x] = {real, imaginary};
    }
  }
}

}  // namespace

std::span<const Complex> PlainKernels::with_beams(std::size_t n, const Complex* taps) {
  const BeamTable* beams = geometry_.beams;
  if (beams == nullptr) return {taps, geometry_.kernels->taps_per_kernel()};
  const BeamPair pair = geometry_.beam_pairs[n];
  if (pair_ != pair)
    convolve(beams->kernel(pair.first), beams->kernel(pair.second), beams->support, product_);
  pair_ = pair;
  convolve(product_.data(), taps, beams->support, kernel_);
  return kernel_;
}

std::size_t affordable_aw_answers(int support) {
  return static_cast<std::size_t>(std::clamp(800'000 * std::pow(15.0 / support, 4), 64.0, 1e8));
}

}  // namespace fringe::uv
