// Sines, cosines and exponentials of whole vectors, for files that are built once per instruction
// set. Angles are in half-turns, so that reducing them is exact.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/element.hpp"
#include "kernels/common/series_terms.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays,modernize-use-using)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// sin(π x) / x and cos(π x) in powers of x², for |x| ≤ 1/2: Taylor series, economised with
// Chebyshev polynomials. The constant terms are kept, as the recurrence needs cos 0 = 1.
constexpr double sine_f64[] = {
    3.141592653589793,     -5.16771278004997,       2.55016403987734,
    -0.5992645293203435,   0.08214588659676154,     -0.0073704307197400174,
    0.0004663008747334139, -2.1906203454074582e-05, 7.725763588340914e-07};
constexpr double cosine_f64[] = {1.0,
                                 -4.934802200544679,
                                 4.058712126416736,
                                 -1.335262768851883,
                                 0.23533063027221923,
                                 -0.025806890026578527,
                                 0.0019295626566043713,
                                 -0.00010458287568047126,
                                 4.166413172508569e-06};
constexpr double sine_f32[] = {3.141592653589793, -5.167712562984878, 2.5501361933209488,
                               -0.5987055180522416, 0.07854147338517196};
constexpr double cosine_f32[] = {1.0, -4.934801445427214, 4.058615215031006, -1.3333159676313664,
                                 0.22276081258835612};

// The Taylor series of 2^x.
struct PowersOfTwo {
  constexpr PowersOfTwo() {
    for (int k = 1; k < exponential_terms<double>; ++k)
      terms[k] = terms[k - 1] * 0.6931471805599453 / k;
  }
  double terms[exponential_terms<double>]{1};
};
constexpr PowersOfTwo powers_of_two;

template <class Real>
struct Maths {
  static constexpr bool is_double = sizeof(Real) == 8;
  static constexpr int lanes = Simd<Real>::lanes;
  using Vector = typename Simd<Real>::Vector;
  using Word = std::conditional_t<is_double, std::uint64_t, std::uint32_t>;
  typedef Word Bits __attribute__((vector_size(vector_bytes)));
  // A double for each lane. For float it is two registers, so it is passed by reference.
  typedef double Wide __attribute__((vector_size(lanes * sizeof(double))));

  using Complex = Element<Real>;

  static Vector narrow(const Wide& x) { return __builtin_convertvector(x, Vector); }

  // exp(-iπ · scale · x)
  [[gnu::always_inline]] static Complex phasor(const Wide& x, double scale) {
    const auto [rest, sign] = reduce(x, -scale);
    const Vector square = rest * rest;
    return {flip(horner<sine_terms<Real>>(is_double ? cosine_f64 : cosine_f32, square), sign),
            flip(rest * horner<sine_terms<Real>>(is_double ? sine_f64 : sine_f32, square), sign)};
  }

  // sinc(π · scale · x)
  static Vector sinc(const Wide& x, double scale) {
    const Vector angle = narrow(x * (scale * 3.141592653589793));
    const Vector one = Vector{} + 1;
    const auto tiny = angle * angle < Real(1e-20);
    return tiny ? one : phasor(x, -scale).im / (tiny ? one : angle);
  }

  // 2^-x, or 0 where that is close to underflow. REQUIRES: it is far from overflow.
  static Vector half_to_the(Vector x) {
    const Vector shifted = rounder - x;
    const Vector power =
        horner<exponential_terms<Real>>(powers_of_two.terms, (rounder - shifted) - x);
    const Bits scaled = __builtin_bit_cast(Bits, power) +
                        (__builtin_bit_cast(Bits, shifted) << (is_double ? 52 : 23));
    return x < Real(is_double ? 900 : 90) ? __builtin_bit_cast(Vector, scaled) : Vector{};
  }

 private:
  // Adding this rounds to an integer, and leaves it in the lowest bits.
  static constexpr Real rounder = is_double ? 0x1.8p52 : 0x1.8p23;

  struct Reduced {
    Vector rest;  // At most half a half-turn.
    Bits sign;    // Set if an odd number of half-turns was taken off.
  };

  [[gnu::always_inline]] static Reduced reduce(const Wide& x, double scale) {
    Wide wide = x * scale;
    // Whole turns go in double, where this constant rounds to an even integer.
    if constexpr (!is_double) wide -= (wide + 0x1.8p53) - 0x1.8p53;
    const Vector angle = narrow(wide);
    const Vector shifted = angle + rounder;
    return {angle - (shifted - rounder), __builtin_bit_cast(Bits, shifted)
                                             << (8 * sizeof(Real) - 1)};
  }

  static Vector flip(Vector x, Bits sign) {
    return __builtin_bit_cast(Vector, __builtin_bit_cast(Bits, x) ^ sign);
  }

  template <int count>
  [[gnu::always_inline]] static Vector horner(const double* terms, Vector x) {
    Vector sum = Vector{} + static_cast<Real>(terms[count - 1]);
    for (int k = count - 2; k >= 0; --k) sum = sum * x + static_cast<Real>(terms[k]);
    return sum;
  }
};

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays,modernize-use-using)
