// Adds rows of sums from registers to cells that start anywhere. Only files that are built once per
// instruction set include this.
#pragma once

#if defined(__AVX512F__)
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "support/vector.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

#if defined(__AVX512F__)
// A vector is a whole cache line, and a store across two costs more than moving the lanes does.
template <class Real>
class RowAdder {
 public:
  explicit RowAdder(Real* cells)
      : shift_(reinterpret_cast<std::uintptr_t>(cells) / sizeof(Real) % S::lanes),
        start_(cells - shift_) {
    static constexpr auto count = []<int... I>(std::integer_sequence<int, I...>) {
      return Indices{(I + S::lanes)...};
    }
    (std::make_integer_sequence<int, S::lanes>());
    indices_ = reinterpret_cast<__m512i>(count - static_cast<Index>(shift_));
  }

  Real* start() const { return start_; }

  // With an Edge, its first lane follows the sums.
  template <bool Edge, int Columns>
  [[gnu::always_inline]] void add(const typename Simd<Real>::Vector (&sums)[Columns],
                                  typename Simd<Real>::Vector edge, Real* row) const {
    const auto ends = joined(sums[Columns - 1], sums[0]);
    add_lanes(row, -1U << shift_, ends);
#pragma GCC unroll 16
    for (std::size_t column = 1; column < Columns; ++column) {
      Real* at = row + column * S::lanes;
      S::store(at, S::load(at) + joined(sums[column - 1], sums[column]));
    }
    Real* const last = row + std::size_t{Columns} * S::lanes;
    if constexpr (Edge) {
      add_lanes(last, ~(-2U << shift_), joined(sums[Columns - 1], edge));
    } else {
      add_lanes(last, ~(-1U << shift_), ends);
    }
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  using Index = std::conditional_t<sizeof(Real) == 8, std::int64_t, std::int32_t>;
  typedef Index Indices __attribute__((vector_size(64)));  // NOLINT(modernize-use-using)

  // The last lanes of `left`, and then the first of `right`.
  Vector joined(Vector left, Vector right) const {
    if constexpr (sizeof(Real) == 8) {
      return _mm512_permutex2var_pd(left, indices_, right);
    } else {
      return _mm512_permutex2var_ps(left, indices_, right);
    }
  }

  static void add_lanes(Real* at, unsigned lanes, Vector sums) {
    const Vector old = S::load(at);
    if constexpr (sizeof(Real) == 8) {
      S::store(at, _mm512_mask_add_pd(old, lanes, old, sums));
    } else {
      S::store(at, _mm512_mask_add_ps(old, lanes, old, sums));
    }
  }

  unsigned shift_;
  Real* start_;
  __m512i indices_;
};
#else
template <class Real>
class RowAdder {
 public:
  explicit RowAdder(Real* cells) : start_(cells) {}

  Real* start() const { return start_; }

  template <bool Edge, int Columns>
  [[gnu::always_inline]] void add(const typename Simd<Real>::Vector (&sums)[Columns],
                                  typename Simd<Real>::Vector /*edge*/, Real* row) const {
    static_assert(!Edge);
    using S = Simd<Real>;
#pragma GCC unroll 16
    for (std::size_t column = 0; column < Columns; ++column) {
      S::store(row + column * S::lanes, S::load(row + column * S::lanes) + sums[column]);
    }
  }

 private:
  Real* start_;
};
#endif

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
