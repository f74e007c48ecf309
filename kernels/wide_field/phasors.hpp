// Vectors of exp(2πi · turns). Only files that are built once per instruction set include this.
#pragma once

#include "kernels/common/element.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

using Doubles = Simd<double>::Vector;
constexpr int double_lanes = Simd<double>::lanes;

// REQUIRES: |x| < 2^51.
inline Doubles rounded(Doubles x) { return (x + 0x1.8p52) - 0x1.8p52; }

inline Doubles clamped(Doubles x, double lowest, double highest) {
  const Doubles low = Doubles{} + lowest, high = Doubles{} + highest;
  x = x > low ? x : low;
  return x < high ? x : high;
}

template <class Real, class = std::make_integer_sequence<int, Simd<Real>::lanes>>
struct Narrowing;

template <class Real, int... I>
struct Narrowing<Real, std::integer_sequence<int, I...>> {
  using Half = typename Simd<Real, double_lanes>::Vector;

  template <class Part>
  [[gnu::always_inline]] static typename Simd<Real>::Vector of(const Part& part) {
    if constexpr (sizeof(Real) == sizeof(double)) {
      return part(0);
    } else {
      return __builtin_shufflevector(__builtin_convertvector(part(0), Half),
                                     __builtin_convertvector(part(double_lanes), Half), I...);
    }
  }
};

// The vector whose lanes from `first` on are part(first), which gives Doubles.
template <class Real, class Part>
[[gnu::always_inline]] inline typename Simd<Real>::Vector narrowed(const Part& part) {
  return Narrowing<Real>::of(part);
}

// π^k / k!, with the sign that it has in the sine or the cosine.
struct TaylorTerms {
  double of[22]{};

  constexpr TaylorTerms() {
    long double term = 1;
    for (int k = 0; k < 22; ++k) {
      of[k] = static_cast<double>(k % 4 < 2 ? term : -term);
      term *= 3.14159265358979323846264L / (k + 1);
    }
  }
};

// By the series of half the angle. REQUIRES: |turns| <= 1/2.
template <class Real>
[[gnu::always_inline]] inline Element<Real> phasor_near_zero(typename Simd<Real>::Vector turns) {
  using Vector = typename Simd<Real>::Vector;
  static constexpr TaylorTerms terms;
  constexpr int last = sizeof(Real) == sizeof(float) ? 12 : 20;
  const Vector square = turns * turns;
  Vector cos = Vector{} + static_cast<Real>(terms.of[last]);
  Vector sin = Vector{} + static_cast<Real>(terms.of[last + 1]);
#pragma GCC unroll 10
  for (int k = last - 2; k >= 0; k -= 2) {
    cos = cos * square + static_cast<Real>(terms.of[k]);
    sin = sin * square + static_cast<Real>(terms.of[k + 1]);
  }
  sin *= turns;
  return {cos * cos - sin * sin, (sin + sin) * cos};
}

// turns(first) gives Doubles, so that whole turns are removed before any rounding to Real.
template <class Real, class Turns>
[[gnu::always_inline]] inline Element<Real> phasor(const Turns& turns) {
  return phasor_near_zero<Real>(narrowed<Real>([&](int first) {
    const Doubles whole = turns(first);
    return whole - rounded(whole);
  }));
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
