// A vector of complex numbers, with the real and the imaginary parts apart. Only files that are
// built once per instruction set include this.
#pragma once

#include <cstddef>

#include "support/vector.hpp"

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

template <class Real>
struct Element {
  using Vector = typename Simd<Real>::Vector;
  static constexpr std::size_t reals = std::size_t{2} * Simd<Real>::lanes;

  Vector re, im;

  // REQUIRES: `array` is aligned to a vector. With Simd::load(), GCC copies AVX2 vectors to the
  // stack in halves.
  static Element load(const Real* array, std::size_t index) {
    const auto* parts = reinterpret_cast<const Vector*>(array + index * reals);
    return {parts[0], parts[1]};
  }
  void store(Real* array, std::size_t index) const {
    auto* parts = reinterpret_cast<Vector*>(array + index * reals);
    parts[0] = re;
    parts[1] = im;
  }

  Element operator+(const Element& b) const { return {re + b.re, im + b.im}; }
  Element operator-(const Element& b) const { return {re - b.re, im - b.im}; }
  Element operator*(Real scale) const { return {re * scale, im * scale}; }
  Element operator*(const Element& b) const { return times(b.re, b.im); }
  Element plus_i(const Element& b) const { return {re - b.im, im + b.re}; }
  Element minus_i(const Element& b) const { return {re + b.im, im - b.re}; }
  Element conjugate() const { return {re, -im}; }
  // A forward transform between two swaps is an inverse one.
  Element swapped() const { return {im, re}; }

  // The factor's parts are vectors or scalars.
  template <class Part>
  Element times(Part b_re, Part b_im) const {
    return {re * b_re - im * b_im, re * b_im + im * b_re};
  }
  template <class Part>
  Element plus_product(const Element& a, Part b_re, Part b_im) const {
    return {re + a.re * b_re - a.im * b_im, im + a.re * b_im + a.im * b_re};
  }
};

}  // namespace
}  // namespace fringe::FRINGE_ISA
