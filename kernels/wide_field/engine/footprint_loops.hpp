// The taps of a chunk's points in u and v, and their way to and from one sheet of a tile. Only
// files that are built once per instruction set include this.
#pragma once

#include "kernels/wide_field/engine/chunks.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// A tap and its mirror image share the even and the odd part of one polynomial.
template <class Real, int Support>
[[gnu::noinline]] void evaluate_taps(const Real* polynomials, Chunk<Real>& chunk) {
  using S = Simd<Real>;
  constexpr int terms = wide_field::uv_terms(Support);
  for (int axis = 0; axis < 2; ++axis) {
    for (int n = 0; n < chunk.count; n += S::lanes) {
      const auto offset = S::load(chunk.offset[axis] + n);
      const auto square = offset * offset;
#pragma GCC unroll 4
      for (int tap = 0; tap < (Support + 1) / 2; ++tap) {
        typename S::Vector even{}, odd{};
#pragma GCC unroll 9
        for (int term = terms - 2; term >= 0; term -= 2) {
          even = even * square + polynomials[term * Support + tap];
          odd = odd * square + polynomials[(term + 1) * Support + tap];
        }
        S::store(chunk.taps[axis][tap] + n, even + odd * offset);
        S::store(chunk.taps[axis][Support - 1 - tap] + n, even - odd * offset);
      }
    }
  }
}

// Neighbouring channels often share their cell. Two of them then share each load and store, if the
// registers hold a row of both footprints.
template <int Support>
constexpr bool takes_pairs = 2 * Support + 3 <= vector_registers;

template <class Real, int Support>
void find_pairs(Chunk<Real>& chunk) {
  int pairs = 0, singles = 0, n = 0;
  for (const int count = chunk.count; takes_pairs<Support> && n + 1 < count; n += 2) {
    const int is_pair = ((chunk.cell[0][n] ^ chunk.cell[0][n + 1]) |
                         (chunk.cell[1][n] ^ chunk.cell[1][n + 1])) == 0;
    chunk.pairs[pairs] = chunk.singles[singles] = static_cast<std::uint8_t>(n);
    chunk.singles[singles + 1] = static_cast<std::uint8_t>(n + 1);
    pairs += is_pair;
    singles += 2 - 2 * is_pair;
  }
  for (; n < chunk.count; ++n) chunk.singles[singles++] = static_cast<std::uint8_t>(n);
  chunk.pair_count = pairs;
  chunk.single_count = singles;
}

template <class Real, int Support>
void prepare_chunk(const Real* polynomials, Chunk<Real>& chunk) {
  evaluate_taps<Real, Support>(polynomials, chunk);
  find_pairs<Real, Support>(chunk);
}

// Adds the vectors of the chunk's sums from n on to the footprint that their points share.
template <class Real, int Support, int Points>
[[gnu::always_inline]] inline void spread_points(const Chunk<Real>& chunk, int n, Real* sheet,
                                                 std::size_t stride) {
  using Vector = typename Simd<Real>::Vector;
  const auto* const sums = reinterpret_cast<const Vector*>(chunk.sums);
  Vector along_u[Points][Support];
#pragma GCC unroll 32
  for (int k = 0; k < Points * Support; ++k)
    along_u[k / Support][k % Support] =
        sums[n + k / Support] * chunk.taps[0][k % Support][n + k / Support];
  Vector* row = reinterpret_cast<Vector*>(sheet) + chunk.cell[1][n] * stride + chunk.cell[0][n];
#pragma GCC unroll 1
  for (int j = 0; j < Support; ++j, row += stride) {
    const Real first = chunk.taps[1][j][n], last = chunk.taps[1][j][n + Points - 1];
#pragma GCC unroll 16
    for (int i = 0; i < Support; ++i) {
      const Vector sum = row[i] + along_u[0][i] * first;
      row[i] = Points == 1 ? sum : sum + along_u[Points - 1][i] * last;
    }
  }
}

// Sets the vectors of `out` from n on from the footprint that their points share.
template <class Real, int Support, int Points>
[[gnu::always_inline]] inline void interpolate_points(const Chunk<Real>& chunk, int n,
                                                      const Real* sheet, std::size_t stride,
                                                      Real* out) {
  using Vector = typename Simd<Real>::Vector;
  Vector along_u[Points][Support]{};
  const Vector* row =
      reinterpret_cast<const Vector*>(sheet) + chunk.cell[1][n] * stride + chunk.cell[0][n];
#pragma GCC unroll 1
  for (int j = 0; j < Support; ++j, row += stride) {
    const Real first = chunk.taps[1][j][n], last = chunk.taps[1][j][n + Points - 1];
#pragma GCC unroll 16
    for (int i = 0; i < Support; ++i) {
      Vector cell = row[i];
      if (Points > 1) hold(cell);
      along_u[0][i] += cell * first;
      if (Points > 1) along_u[Points - 1][i] += cell * last;
    }
  }
#pragma GCC unroll 2
  for (int point = 0; point < Points; ++point) {
    Vector sums[2]{};
#pragma GCC unroll 16
    for (int i = 0; i < Support; ++i)
      sums[i % 2] += along_u[point][i] * chunk.taps[0][i][n + point];
    reinterpret_cast<Vector*>(out)[n + point] = sums[0] + sums[1];
  }
}

template <class Real, int Support>
[[gnu::noinline]] void spread(const Chunk<Real>& chunk, Real* sheet, std::size_t stride) {
  for (int k = 0, count = chunk.single_count; k < count; ++k)
    spread_points<Real, Support, 1>(chunk, chunk.singles[k], sheet, stride);
  for (int k = 0, count = chunk.pair_count; takes_pairs<Support> && k < count; ++k)
    spread_points<Real, Support, 2>(chunk, chunk.pairs[k], sheet, stride);
}

template <class Real, int Support>
[[gnu::noinline]] void interpolate(const Chunk<Real>& chunk, const Real* sheet, std::size_t stride,
                                   Real* out) {
  for (int k = 0, count = chunk.single_count; k < count; ++k)
    interpolate_points<Real, Support, 1>(chunk, chunk.singles[k], sheet, stride, out);
  for (int k = 0, count = chunk.pair_count; takes_pairs<Support> && k < count; ++k)
    interpolate_points<Real, Support, 2>(chunk, chunk.pairs[k], sheet, stride, out);
}

template <class Real>
struct FootprintLoops {
  void (*prepare_chunk)(const Real*, Chunk<Real>&);
  void (*spread)(const Chunk<Real>&, Real*, std::size_t);
  void (*interpolate)(const Chunk<Real>&, const Real*, std::size_t, Real*);
};

template <class Real, int Support = wide_field::max_support_in<Real>>
FootprintLoops<Real> footprint_loops(int support) {
  if constexpr (Support > 2) {
    if (support < Support) return footprint_loops<Real, Support - 1>(support);
  }
  return {prepare_chunk<Real, Support>, spread<Real, Support>, interpolate<Real, Support>};
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
