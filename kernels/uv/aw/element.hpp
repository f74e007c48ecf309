// Arithmetic on a vector of complex numbers, and the small transforms built from it. Only files
// that are built once per instruction set include this.
#pragma once

#include <cstddef>

#include "support/vector.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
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

// Of 2π · k / n, by Taylor's series: the library's functions are not constant expressions.
template <int N>
struct Circle {
  double cos[N]{};
  double sin[N]{};

  constexpr Circle() {
    for (int k = 0; k < N; ++k) {
      const long double angle = 2 * 3.14159265358979323846264L * (2 * k > N ? k - N : k) / N;
      long double sums[2]{};
      long double term = 1;
      for (int power = 0; power < 40; ++power) {
        sums[power % 2] += power % 4 < 2 ? term : -term;
        term *= angle / (power + 1);
      }
      cos[k] = static_cast<double>(sums[0]);
      sin[k] = static_cast<double>(sums[1]);
    }
  }
};

// Forward transforms in place. Transform::line_flops() counts their operations.
template <class Real>
void butterfly(Element<Real> (&x)[2]) {
  const Element<Real> difference = x[0] - x[1];
  x[0] = x[0] + x[1];
  x[1] = difference;
}

template <class Real>
void butterfly(Element<Real> (&x)[4]) {
  const Element<Real> a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
  x[0] = a + c;
  x[1] = b.minus_i(d);
  x[2] = a - c;
  x[3] = b.plus_i(d);
}

template <class Real>
void butterfly(Element<Real> (&x)[8]) {
  using E = Element<Real>;
  constexpr auto root_half = static_cast<Real>(Circle<8>().cos[1]);
  E even[4] = {x[0] + x[4], x[1] + x[5], x[2] + x[6], x[3] + x[7]};
  const E odd[4] = {x[0] - x[4], x[1] - x[5], x[2] - x[6], x[3] - x[7]};
  butterfly(even);
  const E p = odd[0].minus_i(odd[2]), q = odd[0].plus_i(odd[2]);
  const E u = odd[1].minus_i(odd[3]), v = odd[1].plus_i(odd[3]);
  const E turned_u = u.minus_i(u) * root_half, turned_v = v.plus_i(v) * root_half;
  x[0] = even[0];
  x[1] = p + turned_u;
  x[2] = even[1];
  x[3] = q - turned_v;
  x[4] = even[2];
  x[5] = p - turned_u;
  x[6] = even[3];
  x[7] = q + turned_v;
}

template <class Real, int Radix>
requires(Radix % 2 == 1) void butterfly(Element<Real> (&x)[Radix]) {
  using E = Element<Real>;
  constexpr int half = Radix / 2;
  static constexpr Circle<Radix> circle;
  const E first = x[0];
  E sums[half], differences[half];
#pragma GCC unroll 4
  for (int j = 0; j < half; ++j) {
    sums[j] = x[j + 1] + x[Radix - 1 - j];
    differences[j] = x[j + 1] - x[Radix - 1 - j];
    x[0] = x[0] + sums[j];
  }
#pragma GCC unroll 4
  for (int k = 1; k <= half; ++k) {
    E even = first + sums[0] * static_cast<Real>(circle.cos[k]);
    E odd = differences[0] * static_cast<Real>(circle.sin[k]);
#pragma GCC unroll 4
    for (int j = 1; j < half; ++j) {
      even = even + sums[j] * static_cast<Real>(circle.cos[(j + 1) * k % Radix]);
      odd = odd + differences[j] * static_cast<Real>(circle.sin[(j + 1) * k % Radix]);
    }
    x[k] = even.minus_i(odd);
    x[Radix - k] = even.plus_i(odd);
  }
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
