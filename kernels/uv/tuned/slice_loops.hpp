// The walk over a chunk's groups that gridding and degridding share. Only files that are built once
// per instruction set include this.
#pragma once

#include "kernels/uv/tuned/inner_loops.hpp"
#include "support/vector.hpp"

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

using uv::GatherLine, uv::NextTaps, uv::NextValues, uv::SliceArgs, uv::SplitCells;

// An AVX-512 vector is a whole cache line, so a row of cells that starts anywhere straddles lines,
// and storing a vector costs as much as four multiply-adds. Moving a whole slice of cells for each
// group would then outweigh the arithmetic. A window that slides down a column moves only
// one row, but needs the 32 registers to hold several rows. Narrower vectors store cheaply, and
// save stores by letting a block of neighbouring cells share a group instead (TapLayout).
constexpr bool sliding_window = vector_bytes == 64;

class Prefetcher {
 public:
  Prefetcher(const NextTaps& taps, const NextValues& values)
      : taps_(taps), values_(values), tap_(taps.first), piece_end_(taps.first + taps.piece) {}

  void step() {
    for (std::size_t at = 0; at < NextTaps::max_step; at += 64) __builtin_prefetch(tap_ + at, 0, 2);
    tap_ += taps_.step;
    if constexpr (sliding_window) return;
    const GatherLine& line = values_.lines[line_ >> NextValues::fraction_bits];
    __builtin_prefetch(values_.values + values_.value_bytes * line.first, 0, 2);
    line_ += values_.line_step;
  }

  // Needed only now and then.
  void find_next_piece() {
    if (tap_ < piece_end_) return;
    tap_ += taps_.plane_stride - taps_.piece;
    piece_end_ += taps_.plane_stride;
  }

 private:
  const NextTaps& taps_;
  const NextValues& values_;
  const char* tap_;
  const char* piece_end_;
  std::size_t line_ = 0;
};

// Registers holds the cells under one slice of a footprint, from start() to finish().
template <class Registers, class Real>
[[gnu::always_inline]] inline void walk_classes(const SliceArgs<Real>& args) {
  Prefetcher prefetcher(args.next_taps, args.next_values);
  const std::uint32_t* cell = args.groups;
  const std::uint32_t* entry_tap = args.entry_taps;
  Real* value = args.entry_values;
  for (const uv::SizeClass* same = args.classes; same != args.classes + args.class_count; ++same) {
    const std::size_t size = same->size;
    prefetcher.find_next_piece();
    for (const std::uint32_t* end = cell + same->count; cell != end; ++cell) {
      prefetcher.step();
      Registers held(args, *cell);
      held.start(value);
      const std::uint32_t* const last = entry_tap + size;
      held.template take<true>(args.taps + *entry_tap, args.tap_line, args.tap_row, value);
      for (value += 2; ++entry_tap != last; value += 2) {
        hold_address(value);
        held.template take<false>(args.taps + *entry_tap, args.tap_line, args.tap_row, value);
      }
      held.finish();
    }
  }
}

// A group's last branch is mostly mispredicted, which keeps the core from looking ahead itself.
// Every second line does as well as all, with half the instructions.
template <int Vectors, class Real>
[[gnu::always_inline]] inline void prefetch_taps(const Real* taps) {
  hold_address(taps);
#pragma GCC unroll 16
  for (std::size_t vector = 0; vector < Vectors; vector += 2)
    __builtin_prefetch(taps + vector * Simd<Real>::lanes);
}

// Between two groups of a strip, next_row() lets go of the top row of cells and takes one below.
template <class Registers, class Real>
[[gnu::always_inline]] inline void walk_strips(const SliceArgs<Real>& args) {
  Prefetcher prefetcher(args.next_taps, args.next_values);
  const std::uint32_t* size = args.groups;
  const std::uint32_t* entry_tap = args.entry_taps;
  Real* value = args.entry_values;
  for (const uv::Strip* strip = args.strips; strip != args.strips + args.strip_count; ++strip) {
    prefetcher.find_next_piece();
    Registers held(args, strip->cells);
    held.start(value);
    for (const std::uint32_t* const end = size + strip->groups;; held.next_row()) {
      prefetcher.step();
      for (const std::uint32_t* const last = entry_tap + *size; entry_tap != last;
           ++entry_tap, value += 2) {
        hold_address(value);
        prefetch_taps<Registers::tap_vectors>(args.taps + entry_tap[uv::entries_ahead]);
        held.template take<false>(args.taps + *entry_tap, args.tap_line, args.tap_row, value);
      }
      if (++size == end) break;
    }
    held.finish();
  }
}

// Calls use(row, column, part, vector) for the taps of one entry, where part 1 is the imaginary
// one. With registers to spare, all real parts come first, so that two uses of one sum lie far
// apart.
template <class Real, int Rows, int Columns, class Use>
[[gnu::always_inline]] inline void for_each_tap(const Real* taps, std::size_t line,
                                                std::size_t row_step, const Use& use) {
  constexpr std::size_t lanes = Simd<Real>::lanes;
  const auto one = [&](int row, int column, int part, const Real* from)
      __attribute__((always_inline)) {
    auto tap = Simd<Real>::load(from);
    hold(tap);
    use(row, column, part, tap);
  };
  if constexpr (sliding_window) {
    hold_address(taps);
#pragma GCC unroll 32
    for (int step = 0; step < 2 * Rows * Columns; ++step) {
      const int at = step % (Rows * Columns);
      const int part = step / (Rows * Columns);
      one(at / Columns, at % Columns, part, taps + (2 * at + part) * lanes);
    }
  } else {
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row, taps += row_step) {
      hold_address(taps);
#pragma GCC unroll 32
      for (int step = 0; step < 2 * Columns; ++step)
        one(row, step / 2, step % 2, taps + step % 2 * line + step / 2 * lanes);
    }
  }
}

template <class Registers, class Real, std::size_t TapLine>
void convolve_slice(const SliceArgs<Real>& given) {
  // A copy, because the stores of the walk could alias the original.
  SliceArgs<Real> args = given;
  if constexpr (TapLine > 0) args.tap_line = TapLine;
  if constexpr (sliding_window) {
    walk_strips<Registers>(args);
  } else {
    walk_classes<Registers>(args);
  }
}

// A sliding window pays only with several rows.
constexpr int max_columns(int most) { return sliding_window ? 4 : most; }

// Walks the shapes of up to Most vectors until it meets the one asked for.
template <template <class, int, int, bool> class Registers, class Real, int Most, bool Edges,
          int Rows = 1, int Columns = 1>
typename uv::SliceLoops<Real>::Function find_loop(const uv::SliceShape& shape) {
  constexpr int lanes = Simd<Real>::lanes;
  if (shape.rows == Rows && shape.columns == Columns) {
    if constexpr (Edges && Rows <= lanes && Rows * Columns <= Most - 2) {
      if (shape.has_edge) return convolve_slice<Registers<Real, Rows, Columns, true>, Real, 0>;
    }
    if constexpr (!sliding_window) {
      if (shape.whole_rows)
        return convolve_slice<Registers<Real, Rows, Columns, false>, Real, Columns * lanes>;
    }
    constexpr int rows = sliding_window ? Rows : 1;  // NOLINT(bugprone-branch-clone)
    return convolve_slice<Registers<Real, rows, Columns, false>, Real, 0>;
  }
  if constexpr (Rows * (Columns + 1) <= Most && Columns < max_columns(Most)) {
    return find_loop<Registers, Real, Most, Edges, Rows, Columns + 1>(shape);
  } else if constexpr (Rows < Most) {
    return find_loop<Registers, Real, Most, Edges, Rows + 1, 1>(shape);
  } else {
    return nullptr;
  }
}

// The budgets count vectors of complex cells, each of which takes two registers.
template <template <class, int, int, bool> class Registers, class Real, int Usual, int Most,
          bool WritesCells>
uv::SliceLoops<Real> slice_loops() {
  return {{Simd<Real>::lanes, sizeof(Real), Usual, Most, max_columns(Most), sliding_window,
           WritesCells},
          find_loop < Registers,
          Real,
          Most,
          WritesCells && sliding_window > };
}

// Moves each row of vectors to the one before.
template <class Vector, int Rows, int Columns>
[[gnu::always_inline]] inline void move_up(
    Vector (&rows)[Rows][Columns]) {  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 16
  for (int at = 0; at < (Rows - 1) * Columns; ++at)
    rows[at / Columns][at % Columns] = rows[at / Columns + 1][at % Columns];
}

template <class Real>
using Pair = Simd<Real, 2>;

template <class Real>
void add_pair(Real* to, typename Pair<Real>::Vector pair) {
  Pair<Real>::store(to, Pair<Real>::load(to) + pair);
}

// Covers [first, count) with calls of step(index, Simd), the widest vectors first.
template <class Real, int Lanes = Simd<Real>::lanes, class Step>
[[gnu::always_inline]] inline void in_whole_vectors(std::size_t count, const Step& step,
                                                    std::size_t first = 0) {
  for (; first + Lanes <= count; first += Lanes) step(first, Simd<Real, Lanes>());
  if constexpr (Lanes > 1) in_whole_vectors<Real, Lanes / 2>(count, step, first);
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
