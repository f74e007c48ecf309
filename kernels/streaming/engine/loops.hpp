// The leaf loops, and the plain data that they walk. A loop takes some groups through a slice of
// their kernels. A group is a sequence of entries that land on the same vectors of cells.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe::streaming {

struct Group {
  std::uint32_t cell;  // Its offset from SliceArgs::cells.
  std::uint32_t entries;
};

// Offsets and steps count reals. Real and imaginary parts alternate, and the taps are conjugated.
template <class Real>
struct SliceArgs {
  static constexpr std::size_t max_ahead_step = 128;

  const Group* groups;
  std::size_t group_count;
  const std::uint32_t* entry_taps;  // For each entry, its offset from `taps`.
  // For each entry, a gridder's value, or a vector of partial values that a degridder adds to.
  Real* entry_values;
  const Real* taps;
  std::size_t tap_row;
  Real* cells;
  std::size_t cell_row;
  int rows;     // A multiple of those that the loop takes at once.
  int columns;  // In vectors.
  // Memory to prefetch, so many bytes with each entry.
  const char* ahead;
  std::size_t ahead_step;
};

template <class Real>
struct Loops {
  using Function = void (*)(const SliceArgs<Real>&);

  int lanes;        // Reals in a vector.
  int max_rows;     // Taken at once.
  int max_vectors;  // The most that rows at once × columns may be.
  Function (*find)(bool is_gridding, int rows_at_once, int columns);
};

// One cell at a time, as the compiler makes it.
template <class Real>
Loops<Real> plain_loops();

}  // namespace fringe::streaming

namespace fringe {
FRINGE_PER_ISA(template <class Real> streaming::Loops<Real> streaming_loops())
}
