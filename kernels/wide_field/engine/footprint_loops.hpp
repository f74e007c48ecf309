// The taps of a chunk's points in u and v, and their way to and from one sheet of a tile. Only
// files that are built once per instruction set include this.
#pragma once

#include "kernels/wide_field/engine/chunks.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

using wide_field::zero_taps;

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
        S::store(chunk.taps[axis][zero_taps + tap] + n, even + odd * offset);
        S::store(chunk.taps[axis][zero_taps + Support - 1 - tap] + n, even - odd * offset);
      }
    }
  }
}

// The vectors under one point or two, where a vector holds a cell of `Rows` rows. With a `Slack` of
// 1 the two may lie a cell apart, and each has taps of zero where it does not reach.
template <class Real, int Support, int Rows, int Points, int Slack = 0>
class Footprint {
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  static constexpr int columns = Support + Slack, rows = wide_field::footprint_rows(columns, Rows);
  static constexpr int next_tap = Chunk<Real>::capacity;

 public:
  // For the points from n on.
  [[gnu::always_inline]] Footprint(const Chunk<Real>& chunk, int n, std::size_t stride)
      : stride_(stride) {
    const auto lowest = [&](int axis) {
      return least(chunk.cell[axis][n], chunk.cell[axis][n + Slack]);
    };
    const int left = lowest(0), top = lowest(1) & -Rows;
    first_ = static_cast<unsigned>(top) / Rows * stride + left;
#pragma GCC unroll 2
    for (int k = 0; k < Points; ++k) {
      const int right = Slack > 0 ? chunk.cell[0][n + k] - left : 0;
      const int down = Slack + Rows > 1 ? chunk.cell[1][n + k] - top : 0;
      u_taps_[k] = chunk.taps[0][zero_taps - right] + n + k;
      v_taps_[k] = chunk.taps[1][zero_taps - down] + n + k;
    }
  }

  // Adds a vector of `sums` for each point.
  [[gnu::always_inline]] void spread(const Vector* sums, Real* sheet) const {
    Vector along_u[Points][columns];
#pragma GCC unroll 32
    for (int k = 0; k < Points * columns; ++k)
      along_u[k / columns][k % columns] = sums[k / columns] * u_tap(k / columns, k % columns);
    Vector* row = reinterpret_cast<Vector*>(sheet) + first_;
#pragma GCC unroll 1
    for (int j = 0; j < rows; ++j, row += stride_) {
      const Vector first = v_taps(0, j), last = v_taps(Points - 1, j);
#pragma GCC unroll 16
      for (int i = 0; i < columns; ++i) {
        const Vector sum = row[i] + along_u[0][i] * first;
        row[i] = Points == 1 ? sum : sum + along_u[Points - 1][i] * last;
      }
    }
  }

  // Sets a vector of `out` for each point.
  [[gnu::always_inline]] void interpolate(const Real* sheet, Vector* out) const {
    Vector along_u[Points][columns]{};
    const Vector* row = reinterpret_cast<const Vector*>(sheet) + first_;
#pragma GCC unroll 1
    for (int j = 0; j < rows; ++j, row += stride_) {
      const Vector first = v_taps(0, j), last = v_taps(Points - 1, j);
#pragma GCC unroll 16
      for (int i = 0; i < columns; ++i) {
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
      for (int i = 0; i < columns; ++i) sums[i % 2] += along_u[point][i] * u_tap(point, i);
      out[point] = sums[0] + sums[1];
    }
  }

 private:
  Real u_tap(int point, int i) const { return u_taps_[point][i * next_tap]; }
  // For each lane of the vectors in row j.
  [[gnu::always_inline]] Vector v_taps(int point, int j) const {
    const Real* const taps = v_taps_[point] + j * Rows * next_tap;
    const Vector upper = taps[0] - Vector{}, lower = taps[(Rows - 1) * next_tap] - Vector{};
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(upper, lower, (I + Rows * I / S::lanes * S::lanes)...);
    }
    (std::make_integer_sequence<int, S::lanes>());
  }

  std::size_t stride_;
  std::size_t first_;
  const Real* u_taps_[Points];
  const Real* v_taps_[Points];
};

// Neighbouring channels often share their cell. Two of them then share each load and store, if the
// registers hold a row of both footprints.
template <int Columns>
constexpr bool takes_pairs = 2 * Columns + 3 <= vector_registers;
// Storing a whole cache line costs more than the multiply-adds that the slack wastes.
template <int Support>
constexpr bool spreads_neighbours = vector_bytes == 64 && Support > 2 && takes_pairs<Support + 1>;

template <class Real, int Support, int Rows, bool Spreads>
void prepare_chunk(const Real* polynomials, Chunk<Real>& chunk) {
  evaluate_taps<Real, Support>(polynomials, chunk);
  const auto& [u, v, w] = chunk.cell;
  int pairs = 0, neighbours = 0, singles = 0, n = 0;
  for (const int count = chunk.count; takes_pairs<Support> && n + 1 < count; n += 2) {
    const int is_pair = ((u[n] ^ u[n + 1]) | ((v[n] ^ v[n + 1]) & -Rows)) == 0;
    const int is_near = Spreads && spreads_neighbours<Support>
                            ? static_cast<int>(u[n] - u[n + 1] + 1U < 3) &
                                  static_cast<int>(v[n] - v[n + 1] + 1U < 3)
                            : is_pair;
    chunk.pairs[pairs] = chunk.neighbours[neighbours] = chunk.singles[singles] =
        static_cast<std::uint8_t>(n);
    chunk.singles[singles + 1] = static_cast<std::uint8_t>(n + 1);
    pairs += is_pair;
    neighbours += is_near - is_pair;
    singles += 2 - 2 * is_near;
  }
  for (; n < chunk.count; ++n) chunk.singles[singles++] = static_cast<std::uint8_t>(n);
  chunk.pair_count = pairs;
  chunk.neighbour_count = neighbours;
  chunk.single_count = singles;
}

template <class Real, int Support, int Rows>
[[gnu::noinline]] void spread(const Chunk<Real>& chunk, Real* sheet, std::size_t stride) {
  const auto* const sums = reinterpret_cast<const typename Simd<Real>::Vector*>(chunk.sums);
  const auto all = [&]<int Points, int Slack>(const std::uint8_t* n, int count) {
    for (const std::uint8_t* const end = n + count; n != end; ++n)
      Footprint<Real, Support, Rows, Points, Slack>(chunk, *n, stride).spread(sums + *n, sheet);
  };
  if constexpr (spreads_neighbours<Support>)
    all.template operator()<2, 1>(chunk.neighbours, chunk.neighbour_count);
  if constexpr (takes_pairs<Support>) all.template operator()<2, 0>(chunk.pairs, chunk.pair_count);
  all.template operator()<1, 0>(chunk.singles, chunk.single_count);
}

template <class Real, int Support, int Rows>
[[gnu::noinline]] void interpolate(const Chunk<Real>& chunk, const Real* sheet, std::size_t stride,
                                   Real* out) {
  auto* const sums = reinterpret_cast<typename Simd<Real>::Vector*>(out);
  const auto all = [&]<int Points>(const std::uint8_t* n, int count) {
    for (const std::uint8_t* const end = n + count; n != end; ++n)
      Footprint<Real, Support, Rows, Points>(chunk, *n, stride).interpolate(sheet, sums + *n);
  };
  all.template operator()<1>(chunk.singles, chunk.single_count);
  if constexpr (takes_pairs<Support>) all.template operator()<2>(chunk.pairs, chunk.pair_count);
}

template <class Real>
struct FootprintLoops {
  void (*prepare_spreading)(const Real*, Chunk<Real>&);
  void (*prepare_interpolating)(const Real*, Chunk<Real>&);
  void (*spread)(const Chunk<Real>&, Real*, std::size_t);
  void (*interpolate)(const Chunk<Real>&, const Real*, std::size_t, Real*);
};

template <class Real, int Support = wide_field::max_support_in<Real>,
          int Rows = wide_field::most_sheet_rows(Simd<Real>::lanes)>
FootprintLoops<Real> footprint_loops(int support, int sheet_rows) {
  if constexpr (Support > 2) {
    if (support < Support) return footprint_loops<Real, Support - 1, Rows>(support, sheet_rows);
  }
  if constexpr (Rows > 1) {
    if (sheet_rows < Rows) return footprint_loops<Real, Support, Rows - 1>(support, sheet_rows);
  }
  return {prepare_chunk<Real, Support, Rows, true>,
          prepare_chunk<Real, Support, Rows, !spreads_neighbours<Support>>,
          spread<Real, Support, Rows>, interpolate<Real, Support, Rows>};
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
