// The tuned variants' leaf loops, compiled for each instruction set, and the plain data they walk.
//
// A chunk is some thousand visibilities of a few neighbouring w-planes. Those with the same cell
// and kernel share one entry. Entries that land on the same cells form a group, whose cells stay in
// registers. A slice is a few kernel rows. All of a chunk's groups go through one slice before the
// next, so that only a small part of the kernel table is in use at a time.
//
// With AVX-512, the groups of a column of cells form a strip, and the registers are a window that
// slides down it. slice_loops.hpp says why.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe {
namespace uv {

// Four neighbouring values, which are one cache line, and their entries.
struct GatherLine {
  static constexpr int width = 4;
  static constexpr int ahead = 48;  // A prefetch may read so many past the end of a list.
  std::uint32_t first;
  std::uint16_t entry[width];  // NOLINT(modernize-avoid-c-arrays)
};

// A line of values in 16 bits a part, as multiples of `unit`.
struct PackedLine {
  std::int16_t parts[2 * GatherLine::width];  // NOLINT(modernize-avoid-c-arrays)
  float unit;
};

// So many consecutive groups of `size` entries. Sorted this way, the loop's branch is predictable.
struct SizeClass {
  std::uint32_t size;
  std::uint32_t count;
};

// So many consecutive groups, each a cell below the last.
struct Strip {
  std::uint32_t cells;  // The first's offset from SliceArgs::cells.
  std::uint32_t groups;
};

// The next slice of the kernel table, which is a piece of each of several planes. It is prefetched
// a step with each group. All in bytes.
struct NextTaps {
  static constexpr std::size_t max_step = 128;

  const char* first;
  std::size_t step;
  std::size_t piece;
  std::size_t plane_stride;
};

// The values that are gathered or scattered next, which are prefetched likewise.
struct NextValues {
  static constexpr int fraction_bits = 16;

  const char* values;
  std::size_t value_bytes;
  const GatherLine* lines;
  std::size_t line_step;  // In lines, with fraction_bits.
};

// A prefetch may read so many past the end of SliceArgs::entry_taps.
constexpr std::size_t entries_ahead = 6;

// A row of cells is a line of real parts followed by a line of imaginary parts. Taps follow
// TapLayout.
template <class Real>
struct SliceArgs {
  const SizeClass* classes;
  std::size_t class_count;
  const Strip* strips;
  std::size_t strip_count;
  const std::uint32_t* groups;  // In classes, each one's offset from `cells`; in strips, its size.
  const std::uint32_t* entry_taps;  // For each entry, its offset from `taps`.
  Real* entry_values;               // Real and imaginary parts in turn.
  const Real* taps;
  std::size_t tap_line;
  std::size_t tap_row;
  Real* cells;
  std::size_t cell_line;

  NextTaps next_taps;
  NextValues next_values;  // Not for a sliding window, where gather() prefetches them faster.
};

// A rectangle of such cells.
template <class Real>
struct SplitCells {
  Real* first;
  std::size_t line;
  std::size_t width;
  std::size_t height;
};

// REQUIRES: without a sliding window, it has whole rows or only one row.
struct SliceShape {
  std::uint32_t rows;
  std::uint32_t columns;  // In vectors.
  bool whole_rows;
  // One more column of taps follows, as a single vector with a lane for each row. Only gridding
  // with a sliding window takes it, with no more rows than lanes, and two vectors below the most.
  bool has_edge;
};

// What the loops of one instruction set, precision and direction offer.
struct LoopTraits {
  int lanes;
  std::size_t real_bytes;
  int usual_vectors;  // For rows × columns: enough to keep the FMA units busy.
  int max_vectors;    // The most that rows × columns may be before the cells leave the registers.
  int max_columns;
  bool sliding_window;  // They take strips, not size classes.
  bool writes_cells;
};

template <class Real>
struct SliceLoops {
  using Function = void (*)(const SliceArgs<Real>&);

  LoopTraits traits;
  Function (*find)(const SliceShape& shape);
};

template <class Real>
struct GriddingLoops {
  SliceLoops<Real> slices;  // They add to the cells.
  // entries[line.entry[k]] += values[line.first + k], as complex numbers.
  void (*gather)(const double* values, const GatherLine* lines, std::size_t count, Real* entries);
  // The same from packed[(line.first + 3) / 4], and the packing of `count` lines of values.
  void (*gather_packed)(const PackedLine* packed, const GatherLine* lines, std::size_t count,
                        Real* entries);
  void (*pack)(const double* values, std::size_t count, PackedLine* packed);
  // Adds the cells to complex `out`, whose rows lie `stride` cells apart, and sets them to zero.
  void (*drain)(const SplitCells<Real>& cells, Real* out, std::size_t stride);
};

template <class Real>
struct DegriddingLoops {
  SliceLoops<Real> slices;  // They add to the entries.
  // values[line.first + k] = entries[line.entry[k]], where that is one of the first `own` entries.
  void (*scatter)(const Real* entries, std::size_t own, const GatherLine* lines, std::size_t count,
                  double* values);
  // Sets the cells from complex `in`, whose rows lie `stride` cells apart.
  void (*fill)(const SplitCells<Real>& cells, const Real* in, std::size_t stride);
};

}  // namespace uv

FRINGE_PER_ISA(template <class Real> uv::GriddingLoops<Real> gridding_loops())
FRINGE_PER_ISA(template <class Real> uv::DegriddingLoops<Real> degridding_loops())

}  // namespace fringe
