// The tuned gridders' leaf loops, compiled for each instruction set, and the plain data they walk.
//
// A chunk is a few thousand visibilities of one w-plane in one tile. Those with the same cell and
// kernel are summed into one entry. Entries that land on the same cells form a run, which is summed
// in registers. A pass takes all of a chunk's runs through a few kernel rows, so that only a slice
// of the kernel table is in use at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe {

// Four neighbouring values, which are one cache line, and the entries that they are added to.
struct GatherLine {
  static constexpr int width = 4;
  std::uint32_t first;
  std::uint16_t entry[width];  // NOLINT(modernize-avoid-c-arrays)
};

// So many consecutive runs of the same length. Sorted this way, the loop's branch is predictable.
struct RunGroup {
  std::uint32_t length;
  std::uint32_t count;
};

// Memory that a pass asks for ahead of its use, a little with each run. Steps are in bytes.
struct Prefetches {
  static constexpr std::size_t max_block_step = 128;
  const char* block;  // Contiguous: the next slice of the kernel table.
  std::size_t block_step;
  const double* values;  // Scattered: the next chunk's values.
  const GatherLine* lines;
  std::size_t line_step;
};

template <class Real>
struct Pass {
  const RunGroup* groups;
  std::size_t group_count;
  const std::uint32_t* run_cells;   // For each run, its offset from `cells`.
  const std::uint32_t* entry_taps;  // For each entry, its offset from `taps`.
  const Real* entry_values;         // Real and imaginary parts in turn.
  // In both, a line of real parts is followed by a line of imaginary parts.
  const Real* taps;
  std::size_t tap_line;
  std::size_t tap_row;
  Real* cells;
  std::size_t cell_line;
  Prefetches ahead;
};

template <class Real>
struct InnerLoops {
  using PassFunction = void (*)(const Pass<Real>&);

  int lanes;
  int usual_vectors;  // For rows × columns: enough independent sums to keep the FMA units busy.
  int max_vectors;    // The most that rows × columns may be before the sums leave the registers.
  // The pass over `rows` rows of `columns` vectors. REQUIRES: one row, unless they are whole rows.
  PassFunction (*pass)(int rows, int columns, bool whole_rows);
  // entries[line.entry[k]] += values[line.first + k], as complex numbers.
  void (*gather)(const double* values, const GatherLine* lines, std::size_t count, Real* entries);
  // Adds `count` cells to interleaved complex `out`, and sets them to zero.
  void (*drain)(Real* real, Real* imaginary, std::size_t count, Real* out);
};

FRINGE_PER_ISA(template <class Real> InnerLoops<Real> gridding_loops())

}  // namespace fringe
