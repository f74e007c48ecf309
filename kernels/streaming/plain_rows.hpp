// One row of a convolution, as anyone would write it. The products are written out, because the
// operator's care for infinities would slow them.
#pragma once

#include <complex>

namespace fringe::streaming {

// cells += taps * value
template <class Real>
void add_row(std::complex<Real>* cells, const std::complex<Real>* taps, int count,
             std::complex<Real> value) {
  for (int i = 0; i < count; ++i) {
    cells[i] += std::complex<Real>(taps[i].real() * value.real() - taps[i].imag() * value.imag(),
                                   taps[i].real() * value.imag() + taps[i].imag() * value.real());
  }
}

// The sum of conj(taps) * cells.
template <class Real>
std::complex<Real> sum_row(const std::complex<Real>* cells, const std::complex<Real>* taps,
                           int count) {
  std::complex<Real> sum = 0;
  for (const std::complex<Real>* end = taps + count; taps != end; ++taps, ++cells) {
    sum += std::complex<Real>(taps->real() * cells->real() + taps->imag() * cells->imag(),
                              taps->real() * cells->imag() - taps->imag() * cells->real());
  }
  return sum;
}

// The same over a square, whose taps are contiguous.
template <class Real>
std::complex<Real> sum_footprint(const std::complex<Real>* cells, std::size_t row_stride,
                                 const std::complex<Real>* taps, int support) {
  std::complex<Real> sum = 0;
  for (int j = 0; j < support; ++j, cells += row_stride, taps += support)
    sum += sum_row(cells, taps, support);
  return sum;
}

}  // namespace fringe::streaming
