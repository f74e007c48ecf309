// Between a task's runs and chunks of points. Only files that are built once per instruction set
// include this.
#pragma once

#include "kernels/wide_field/engine/loops.hpp"
#include "kernels/wide_field/phasors.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

using wide_field::BoxWork, wide_field::Chunk, wide_field::Run, wide_field::runs_ahead,
    wide_field::Scratch, wide_field::Task;

constexpr int least(int a, int b) { return a < b ? a : b; }

// For vectors of whole complex numbers.
template <class Real, class = std::make_integer_sequence<int, Simd<Real>::lanes>>
struct Pairs;

template <class Real, int... I>
struct Pairs<Real, std::integer_sequence<int, I...>> {
  using Vector = typename Simd<Real>::Vector;
  static constexpr int count = Simd<Real>::lanes / 2;

  static Vector swapped(Vector x) { return __builtin_shufflevector(x, x, (I ^ 1)...); }
  static Vector of(Real re, Real im) {
    return Vector{(I % 2 == 0)...} * re + Vector{(I % 2 == 1)...} * im;
  }
};

// Lane i of the result is the sum of the lanes of vectors[i].
template <class Real, int Count = Simd<Real>::lanes>
[[gnu::always_inline]] inline typename Simd<Real>::Vector lane_sums(const Real* vectors) {
  using S = Simd<Real>;
  if constexpr (Count == 1) {
    return S::load(vectors);
  } else {
    const auto a = lane_sums<Real, Count / 2>(vectors);
    const auto b = lane_sums<Real, Count / 2>(vectors + Count / 2 * S::lanes);
    return S::template unzip<0>(a, b) + S::template unzip<1>(a, b);
  }
}

// A position within a task's box and slab is slope · hertz + offset, in u, v and w.
struct Line {
  double slope[3];
  double offset[3];
};

template <class Real>
Line origin_of(const BoxWork<Real>& work, const Task& task, int bottom_plane) {
  const wide_field::Boxes& boxes = work.boxes;
  return {{boxes.u.per_m_hz, boxes.v.per_m_hz, boxes.w.per_m_hz},
          {boxes.u.offset - static_cast<double>(task.box_u * boxes.side),
           boxes.v.offset - static_cast<double>(task.box_v * boxes.side),
           boxes.w.offset - static_cast<double>(task.layer * boxes.height + bottom_plane)}};
}

template <class Real>
Line line_of(const wide_field::Points<Real>& points, Line origin, const Run& run) {
  const double sign = 1 - 2 * static_cast<int>(run.mirrored);
  for (int axis = 0; axis < 3; ++axis)
    origin.slope[axis] *= sign * points.uvw_m[std::size_t{3} * run.row + axis];
  return origin;
}

template <class Real>
Real* values_of(const wide_field::Points<Real>& points, const Run& run) {
  return (run.compressed != 0 ? points.compressed : points.values) + std::size_t{2} * run.value;
}

template <class Real>
void prefetch(const wide_field::Points<Real>& points, const Run& run) {
  __builtin_prefetch(points.uvw_m + std::size_t{3} * run.row);
  const Real* const values = values_of(points, run);
  constexpr unsigned line = 64 / sizeof(Real);
  __builtin_prefetch(values);
  __builtin_prefetch(values + 2 * run.count - 1);
  for (unsigned n = line; n < 2 * run.count && n < 16 * line; n += line)
    __builtin_prefetch(values + n);
}

// Fills the chunk from the runs, with their values if `Loads`, and calls use() each time.
template <bool Loads, class Real, class Use>
void for_chunks(const wide_field::Points<Real>& points, const Line& origin, const Run* run,
                const Run* end, Chunk<Real>& chunk, const Use& use) {
  using S = Simd<Real>;
  const Real* const last_given = points.values + 2 * points.value_count;
  int count = 0, pieces = 0;
  for (; run != end; ++run) {
    prefetch(points, run[runs_ahead]);
    const Line line = line_of(points, origin, *run);
    const double* hertz = points.frequency_hz + run->frequency;
    Real* values = values_of(points, *run);
    const Real sign = 2 * static_cast<int>(run->mirrored) - 1;
    for (int left = static_cast<int>(run->count); left > 0;) {
      const int taken = least(left, Chunk<Real>::capacity - count);
      const bool may_read_on = run->compressed != 0 || last_given - values >= 2 * taken + S::lanes;
      const auto signs = Pairs<Real>::of(1, sign);
      for (int n = 0; n < taken; n += double_lanes) {
        const Doubles f = Simd<double>::load(hertz + n);
        Simd<double>::store(chunk.u + count + n, f * line.slope[0] + line.offset[0]);
        Simd<double>::store(chunk.v + count + n, f * line.slope[1] + line.offset[1]);
        Simd<double>::store(chunk.w + count + n, f * line.slope[2] + line.offset[2]);
        if (!Loads || !may_read_on) continue;
        for (int part = 0; part < 2 * double_lanes && 2 * n + part < 2 * taken; part += S::lanes)
          S::store(chunk.values + 2 * (count + n) + part, S::load(values + 2 * n + part) * signs);
      }
      for (int n = 0; Loads && !may_read_on && n < 2 * taken; ++n)
        chunk.values[2 * count + n] = n % 2 == 0 ? values[n] : sign * values[n];
      if (!Loads) chunk.pieces[pieces++] = {values, taken, sign};
      count += taken, left -= taken, hertz += taken, values += 2 * taken;
      if (count < Chunk<Real>::capacity && (left > 0 || run + 1 != end)) continue;
      chunk.count = count, chunk.piece_count = pieces;
      use();
      count = pieces = 0;
    }
  }
}

template <bool Adds, class Real>
void scatter_values(const Chunk<Real>& chunk) {
  using S = Simd<Real>;
  const Real* from = chunk.values;
  for (int index = 0; index < chunk.piece_count; ++index) {
    const auto [to, count, sign] = chunk.pieces[index];
    if (!Adds && 2 * count >= S::lanes) {
      const auto signs = Pairs<Real>::of(1, sign);
      const int last = 2 * count - S::lanes;
      for (int n = 0; n < last; n += S::lanes) S::store(to + n, S::load(from + n) * signs);
      S::store(to + last, S::load(from + last) * signs);
    } else {
      for (int n = 0; n < 2 * count; n += 2) {
        hold_address(from);  // Keeps this short loop scalar.
        to[n] = (Adds ? to[n] : 0) + from[n];
        to[n + 1] = (Adds ? to[n + 1] : 0) + sign * from[n + 1];
      }
    }
    from += 2 * count;
  }
}

// Rounding may put a point just outside its box. It then takes the closest cell.
template <class Real>
void split_positions(Chunk<Real>& chunk, int side, int planes) {
  using Whole = Simd<std::int32_t, double_lanes>;
  using Part = Simd<Real, double_lanes>;
  const double* const positions[] = {chunk.u, chunk.v, chunk.w};
  // Loops over the points take eight at a time, and every cell that they see must be valid.
  const int count = (chunk.count + 7) / 8 * 8;
  for (int axis = 0; axis < 3; ++axis) {
    const double last = (axis == 2 ? planes : side) - 1;
    for (int n = 0; n < count; n += double_lanes) {
      const Doubles from_middle = Simd<double>::load(positions[axis] + n) - 0.5;
      const Doubles cell = rounded(clamped(from_middle, 0, last));
      Whole::store(chunk.cell[axis] + n, __builtin_convertvector(cell, typename Whole::Vector));
      Part::store(chunk.offset[axis] + n,
                  __builtin_convertvector(from_middle - cell, typename Part::Vector));
    }
  }
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
