// The walk over a chunk's runs that gridding and degridding share. Only files that are built once
// per instruction set include this.
#pragma once

#include <utility>

#include "kernels/uv/tuned/inner_loops.hpp"
#include "support/vector.hpp"

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

constexpr bool slides = vector_bytes == 64;

class Prefetcher {
 public:
  explicit Prefetcher(const Prefetches& ahead)
      : ahead_(ahead), taps_(ahead.taps), piece_end_(ahead.taps + ahead.piece) {}

  void step() {
    for (std::size_t at = 0; at < Prefetches::max_tap_step; at += 64)
      __builtin_prefetch(taps_ + at, 0, 2);
    taps_ += ahead_.tap_step;
    if constexpr (slides) return;
    __builtin_prefetch(
        ahead_.values + ahead_.value_bytes * ahead_.lines[line_ >> Prefetches::fraction_bits].first,
        0, 2);
    line_ += ahead_.line_step;
  }

  // Needed only now and then.
  void find_next_piece() {
    if (taps_ < piece_end_) return;
    taps_ += ahead_.plane_stride - ahead_.piece;
    piece_end_ += ahead_.plane_stride;
  }

 private:
  const Prefetches& ahead_;
  const char* taps_;
  const char* piece_end_;
  std::size_t line_ = 0;
};

// A Run holds Rows × Columns vectors of cells in registers, from start() to finish().
template <class Run, class Real>
[[gnu::always_inline]] inline void walk_groups(const Pass<Real>& pass) {
  Prefetcher prefetcher(pass.ahead);
  const std::uint32_t* run_cell = pass.runs;
  const std::uint32_t* entry_tap = pass.entry_taps;
  Real* value = pass.entry_values;
  for (const RunGroup* group = pass.groups; group != pass.groups + pass.group_count; ++group) {
    const std::size_t length = group->length;
    prefetcher.find_next_piece();
    for (const std::uint32_t* end = run_cell + group->count; run_cell != end; ++run_cell) {
      prefetcher.step();
      Run run(pass, *run_cell);
      run.start(value);
      const std::uint32_t* const last = entry_tap + length;
      run.template take<true>(pass.taps + *entry_tap, pass.tap_line, pass.tap_row, value);
      for (value += 2; ++entry_tap != last; value += 2) {
        hold_address(value);
        run.template take<false>(pass.taps + *entry_tap, pass.tap_line, pass.tap_row, value);
      }
      run.finish();
    }
  }
}

// Its slide() moves it down by a row.
template <class Run, class Real>
[[gnu::always_inline]] inline void walk_strips(const Pass<Real>& pass) {
  Prefetcher prefetcher(pass.ahead);
  const std::uint32_t* length = pass.runs;
  const std::uint32_t* entry_tap = pass.entry_taps;
  Real* value = pass.entry_values;
  for (const Strip* strip = pass.strips; strip != pass.strips + pass.strip_count; ++strip) {
    prefetcher.find_next_piece();
    Run run(pass, strip->cells);
    run.start(value);
    for (const std::uint32_t* const end = length + strip->runs;; run.slide()) {
      prefetcher.step();
      for (const std::uint32_t* const last = entry_tap + *length; entry_tap != last;
           ++entry_tap, value += 2) {
        hold_address(value);
        run.template take<false>(pass.taps + *entry_tap, pass.tap_line, pass.tap_row, value);
      }
      if (++length == end) break;
    }
    run.finish();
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
  if constexpr (slides) {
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

template <class Run, class Real, std::size_t TapLine>
void run_pass(const Pass<Real>& given) {
  // A copy, because the stores of the walk could alias the original.
  Pass<Real> pass = given;
  if constexpr (TapLine > 0) pass.tap_line = TapLine;
  if constexpr (slides) {
    walk_strips<Run>(pass);
  } else {
    walk_groups<Run>(pass);
  }
}

// Sliding pays only with several rows.
constexpr int max_columns(int most) { return slides ? 4 : most; }

// Walks the shapes of up to Most vectors until it meets the one asked for.
template <template <class, int, int, bool> class Run, class Real, int Most, bool Edges,
          int Rows = 1, int Columns = 1>
typename Passes<Real>::Function find_pass(const PassShape& shape) {
  constexpr int lanes = Simd<Real>::lanes;
  if (shape.rows == Rows && shape.columns == Columns) {
    if constexpr (Edges && Rows <= lanes && Rows * Columns <= Most - 2) {
      if (shape.has_edge) return run_pass<Run<Real, Rows, Columns, true>, Real, 0>;
    }
    if constexpr (!slides) {
      if (shape.whole_rows) return run_pass<Run<Real, Rows, Columns, false>, Real, Columns * lanes>;
    }
    constexpr int rows = slides ? Rows : 1;  // NOLINT(bugprone-branch-clone)
    return run_pass<Run<Real, rows, Columns, false>, Real, 0>;
  }
  if constexpr (Rows * (Columns + 1) <= Most && Columns < max_columns(Most)) {
    return find_pass<Run, Real, Most, Edges, Rows, Columns + 1>(shape);
  } else if constexpr (Rows < Most) {
    return find_pass<Run, Real, Most, Edges, Rows + 1, 1>(shape);
  } else {
    return nullptr;
  }
}

template <template <class, int, int, bool> class Run, class Real, int Usual, int Most, bool Edges>
Passes<Real> passes_of() {
  return {
      Simd<Real>::lanes, Usual, Most, slides, max_columns(Most), find_pass<Run, Real, Most, Edges>};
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
