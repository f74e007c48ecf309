// Transposes a square of vectors in registers. Only files that are built once per instruction set
// include this.
#pragma once

#include "support/vector.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// It shuffles first within parts of 128 bits and then whole parts, which one instruction each does.
template <class Real, class = std::make_integer_sequence<int, Simd<Real>::lanes>>
struct Transposer;

template <class Real, int... I>
struct Transposer<Real, std::integer_sequence<int, I...>> {
  using Vector = typename Simd<Real>::Vector;
  static constexpr int lanes = Simd<Real>::lanes;
  static constexpr int part = 16 / sizeof(Real);
  static constexpr int parts = lanes / part;

  template <int Half>
  static Vector zip_in_parts(Vector a, Vector b) {
    return __builtin_shufflevector(
        a, b, (I / part * part + (Half * part + I % part) / 2 + I % 2 * lanes)...);
  }
  template <int Odd>
  static Vector unzip_parts(Vector a, Vector b) {
    return __builtin_shufflevector(a, b, ((I / part * 2 + Odd) * part + I % part)...);
  }

  [[gnu::always_inline]] static void apply(Vector (&rows)[lanes]) {
#pragma GCC unroll 2
    for (int round = 1; round < part; round *= 2) {
      const Vector old[lanes] = {rows[I]...};
      const auto first = [](int i) { return i / part * part + i % part / 2; };
      ((rows[I] = zip_in_parts<I % 2>(old[first(I)], old[first(I) + part / 2])), ...);
    }
    if constexpr (parts > 1) {
#pragma GCC unroll 2
      for (int round = 1; round < parts; round *= 2) {
        const Vector old[lanes] = {rows[I]...};
        const auto first = [](int i) { return i / part * 2 % parts * part + i % part; };
        ((rows[I] = unzip_parts<2 * I / lanes>(old[first(I)], old[first(I) + part])), ...);
      }
    }
  }
};

template <class Real>
[[gnu::always_inline]] inline void transpose(
    typename Simd<Real>::Vector (&rows)[Simd<Real>::lanes]) {
  Transposer<Real>::apply(rows);
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
