// Transposing between lanes and elements. Only files that are built once per instruction set
// include this.
#pragma once

#include <utility>

#include "kernels/common/element.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// As many elements as there are lanes.
template <class Real>
class Square {
 public:
  // Stores `lanes` elements, transposed.
  static void store(const Element<Real>* from, Real* out) {
    Vector re[lanes], im[lanes];
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) re[row] = from[row].re, im[row] = from[row].im;
    exchange<half>(re);
    exchange<half>(im);
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) Element<Real>{re[row], im[row]}.store(out, row);
  }

  // Loads them, transposed.
  static void load(const Real* in, Element<Real>* to) {
    Vector re[lanes], im[lanes];
    load_part(in, re);
    load_part(in + lanes, im);
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) to[row] = {re[row], im[row]};
  }

  [[gnu::flatten, gnu::noinline]] static void copy(const Real* in, Real* out) {
    for (int part = 0; part <= lanes; part += lanes) {
      Vector rows[lanes];
      load_part(in + part, rows);
#pragma GCC unroll 16
      for (int row = 0; row < lanes; ++row)
        *reinterpret_cast<Vector*>(out + part + row * step) = rows[row];
    }
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  typedef Real Half __attribute__((vector_size(vector_bytes / 2)));  // NOLINT(modernize-use-using)
  static constexpr int lanes = S::lanes;
  static constexpr int half = lanes / 2;
  static constexpr int group = 16 / sizeof(Real);  // Shuffles within so many lanes are cheapest.
  static constexpr std::size_t step = Element<Real>::reals;
  using Lanes = std::make_integer_sequence<int, lanes>;

  static void load_part(const Real* in, Vector (&rows)[lanes]) {
    if constexpr (lanes == group) {
#pragma GCC unroll 16
      for (int row = 0; row < lanes; ++row) rows[row] = S::load(in + row * step);
      exchange<half>(rows);
    } else {
      // Loading halves does the first exchange, and spares the shuffle unit.
#pragma GCC unroll 16
      for (int row = 0; row < lanes; ++row) {
        const Real* low = in + row % half * step + row / half * half;
        rows[row] = joined(low, low + half * step, Lanes{});
      }
      exchange<half / 2>(rows);
    }
  }

  template <int... Lane>
  static Vector joined(const Real* low, const Real* high, std::integer_sequence<int, Lane...>) {
    const Half& a = *reinterpret_cast<const Half*>(low);
    const Half& b = *reinterpret_cast<const Half*>(high);
#if defined(__AVX512F__) && !defined(__clang__)
    // GCC would load the second half and shuffle it in.
    Vector both;
    asm("vinsertf64x4 $1, %2, %g1, %0" : "=v"(both) : "v"(a), "m"(b));
    return both;
#else
    return __builtin_shufflevector(a, b, Lane...);
#endif
  }

  static constexpr int source(int distance, int upper, int lane) {
    if (distance < group)
      return lane % 2 * lanes + lane / group * group + upper * group / 2 + lane % group / 2;
    return ((lane & distance) != 0 ? lanes + lane - distance : lane) + upper * distance;
  }

  template <int Distance, int Upper, int... Lane>
  static Vector mixed(Vector a, Vector b, std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, b, source(Distance, Upper, Lane)...);
  }

  template <int Distance>
  static void exchange(Vector (&rows)[lanes]) {
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) {
      if ((row & Distance) != 0) continue;
      const Vector a = rows[row], b = rows[row | Distance];
      rows[row] = mixed<Distance, 0>(a, b, Lanes{});
      rows[row | Distance] = mixed<Distance, 1>(a, b, Lanes{});
    }
    if constexpr (Distance > 1) exchange<Distance / 2>(rows);
  }
};

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
