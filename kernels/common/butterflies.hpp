// Unnormalised Fourier transforms of 2, 4, 6, 8, 10, 12, 16 or an odd number of points, in place
// and in natural order. Only files that are built once per instruction set include this. Call them
// from a function marked gnu::flatten, so that the points stay in registers.
//
// A point is any complex type E, such as Element<Real>, that has a + b, a - b, a * real,
// a.plus_i(b) = a + ib and a.minus_i(b) = a - ib.
#pragma once

// GCC 12 leaves some butterflies out of line in very large loops, flattened or not. Their files
// define this as always_inline. Elsewhere that would cost 3 % more instructions.
#ifndef FRINGE_BUTTERFLY
#define FRINGE_BUTTERFLY
#endif

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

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

// Forward, with the roots exp(-2πi k / radix).
template <class E>
FRINGE_BUTTERFLY void butterfly(E (&x)[2]) {
  const E difference = x[0] - x[1];
  x[0] = x[0] + x[1];
  x[1] = difference;
}

template <class E>
FRINGE_BUTTERFLY void butterfly(E (&x)[4]) {
  const E a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
  x[0] = a + c;
  x[1] = b.minus_i(d);
  x[2] = a - c;
  x[3] = b.plus_i(d);
}

template <class E>
FRINGE_BUTTERFLY void butterfly(E (&x)[8]) {
  constexpr double root_half = Circle<8>().cos[1];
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

template <class E, int Radix>
requires(Radix % 2 == 1) FRINGE_BUTTERFLY void butterfly(E (&x)[Radix]) {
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
    E even = first + sums[0] * circle.cos[k];
    E odd = differences[0] * circle.sin[k];
#pragma GCC unroll 4
    for (int j = 1; j < half; ++j) {
      even = even + sums[j] * circle.cos[(j + 1) * k % Radix];
      odd = odd + differences[j] * circle.sin[(j + 1) * k % Radix];
    }
    x[k] = even.minus_i(odd);
    x[Radix - k] = even.plus_i(odd);
  }
}

// With factors that have no common divisor, the prime-factor mapping needs no rotations.
template <class E, int Radix>
requires(Radix == 6 || Radix == 10 || Radix == 12) FRINGE_BUTTERFLY void butterfly(E (&x)[Radix]) {
  constexpr int even = Radix == 12 ? 4 : 2, odd = Radix / even;
  E columns[odd][even];
#pragma GCC unroll 5
  for (int j = 0; j < odd; ++j) {
#pragma GCC unroll 4
    for (int i = 0; i < even; ++i) columns[j][i] = x[(odd * i + even * j) % Radix];
    butterfly(columns[j]);
  }
#pragma GCC unroll 4
  for (int i = 0; i < even; ++i) {
    E row[odd];
#pragma GCC unroll 5
    for (int j = 0; j < odd; ++j) row[j] = columns[j][i];
    butterfly(row);
#pragma GCC unroll 5
    for (int k = i; k < Radix; k += even) x[k] = row[k % odd];
  }
}

template <class E>
FRINGE_BUTTERFLY void butterfly(E (&x)[16]) {
  static constexpr Circle<16> circle;
  E rows[4][4];
#pragma GCC unroll 4
  for (int j = 0; j < 4; ++j) {
    E column[4] = {x[j], x[j + 4], x[j + 8], x[j + 12]};
    butterfly(column);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const E& point = column[k];
      rows[k][j] =
          j * k == 0 ? point : (point * circle.cos[j * k]).minus_i(point * circle.sin[j * k]);
    }
  }
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    butterfly(rows[k]);
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) x[k + 4 * j] = rows[k][j];
  }
}

// Backward: output k is the forward transform's output -k.
template <class E, int Radix>
FRINGE_BUTTERFLY void backward_butterfly(E (&x)[Radix]) {
  butterfly(x);
#pragma GCC unroll 4
  for (int k = 1; k < Radix - k; ++k) {
    const E low = x[k];
    x[k] = x[Radix - k];
    x[Radix - k] = low;
  }
}

// Calls stage<radix>(). REQUIRES: `radix` is among the Radices.
template <int... Radices, class Stage>
[[gnu::always_inline]] inline void with_radix(int radix, const Stage& stage) {
  static_cast<void>(((radix == Radices && (stage.template operator()<Radices>(), true)) || ...));
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
