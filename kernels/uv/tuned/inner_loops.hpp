// The tuned variants' leaf loops, compiled for each instruction set, and the plain data they walk.
//
// A chunk is some thousand visibilities of a few neighbouring w-planes. Those with the same cell
// and kernel share one entry. Entries that land on the same cells form a run, whose cells stay in
// registers. A pass takes all of a chunk's runs through a few kernel rows, so that only a slice of
// the kernel table is in use at a time.
//
// Where a vector is a whole cache line, moving cells between registers and memory costs as much as
// the arithmetic. There the runs of a column form a strip, down which the registers slide, so that
// only one row of cells moves from one run to the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe {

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

// So many consecutive runs of the same length. Sorted this way, the loop's branch is predictable.
struct RunGroup {
  std::uint32_t length;
  std::uint32_t count;
};

// So many consecutive runs, each a cell below the last.
struct Strip {
  std::uint32_t cells;  // The first's offset from Pass::cells.
  std::uint32_t runs;
};

// Memory that a pass asks for ahead of its use, a step with each run.
struct Prefetches {
  static constexpr int fraction_bits = 16;
  static constexpr std::size_t max_tap_step = 128;

  // The next slice of the kernel table: a piece of each of several planes. All in bytes.
  const char* taps;
  std::size_t tap_step;
  std::size_t piece;
  std::size_t plane_stride;
  // The next chunk's values. Loops that slide leave them to the gathering, which is quicker there.
  const char* values;
  std::size_t value_bytes;
  const GatherLine* lines;
  std::size_t line_step;  // In lines, with fraction_bits.
};

// A row of cells is a line of real parts followed by a line of imaginary parts. Taps follow
// TapLayout.
template <class Real>
struct Pass {
  const RunGroup* groups;
  std::size_t group_count;
  const Strip* strips;
  std::size_t strip_count;
  const std::uint32_t* runs;  // In groups, each one's offset from `cells`; in strips, its length.
  const std::uint32_t* entry_taps;  // For each entry, its offset from `taps`.
  Real* entry_values;               // Real and imaginary parts in turn.
  const Real* taps;
  std::size_t tap_line;
  std::size_t tap_row;
  Real* cells;
  std::size_t cell_line;

  Prefetches ahead;
};

// A rectangle of such cells.
template <class Real>
struct SplitCells {
  Real* first;
  std::size_t line;
  std::size_t width;
  std::size_t height;
};

// REQUIRES: a pass slides, or takes whole rows, or one row.
struct PassShape {
  std::uint32_t rows;
  std::uint32_t columns;  // In vectors.
  bool whole_rows;
  // One more column of taps follows, as a single vector with a lane for each row. Only gridding
  // that slides takes it, with no more rows than lanes, and two vectors fewer than the most.
  bool has_edge;
};

template <class Real>
struct Passes {
  using Function = void (*)(const Pass<Real>&);

  int lanes;
  int usual_vectors;  // For rows × columns: enough to keep the FMA units busy.
  int max_vectors;    // The most that rows × columns may be before the cells leave the registers.
  bool slides;        // It takes strips, not groups.
  int max_columns;
  Function (*find)(const PassShape& shape);
};

template <class Real>
struct GriddingLoops {
  Passes<Real> passes;  // They add to the cells.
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
  Passes<Real> passes;  // They add to the entries.
  // values[line.first + k] = entries[line.entry[k]], where that is one of the first `own` entries.
  void (*scatter)(const Real* entries, std::size_t own, const GatherLine* lines, std::size_t count,
                  double* values);
  // Sets the cells from complex `in`, whose rows lie `stride` cells apart.
  void (*fill)(const SplitCells<Real>& cells, const Real* in, std::size_t stride);
};

FRINGE_PER_ISA(template <class Real> GriddingLoops<Real> gridding_loops())
FRINGE_PER_ISA(template <class Real> DegriddingLoops<Real> degridding_loops())

}  // namespace fringe
