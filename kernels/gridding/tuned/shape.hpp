// The sizes that a tuned variant works in, chosen for the data and the processor unless the user
// sets them.
#pragma once

#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::gridding {

// A table's order is [plane][row][kernel], so that a row of all kernels is contiguous. A kernel's
// row is a line of real parts and a line of imaginary parts, padded with zeros to whole vectors,
// and each plane has rows of zeros in front. Starting to read a kernel earlier therefore moves it
// right or down, so a small block of cells can share one run. Offsets count reals.
struct TapLayout {
  TapLayout(const KernelTable& kernels, int lanes, int block_width, int block_height);

  // Reals in a table of so many planes. The rows below one are the zeros in front of the next, so
  // the last needs some too.
  std::size_t size(std::size_t planes) const { return planes * plane_stride + lead; }
  std::uint32_t offset(std::uint32_t kernel) const {
    return lead + kernel / kernels_per_plane * plane_stride + kernel % kernels_per_plane * 2 * line;
  }

  std::uint32_t support;
  std::uint32_t kernels_per_plane;
  std::uint32_t line;
  std::uint32_t block_width;  // 1 where the rows have no padding to shift into.
  std::uint32_t block_height;
  std::uint32_t rows;  // That a run covers.
  std::uint32_t row_stride;
  std::uint32_t lead;
  std::uint32_t plane_stride;
};

struct Shape {
  static constexpr int max_chunk = 32'768;

  TapLayout taps;
  int vectors;          // The most that a pass holds in registers.
  std::uint32_t band;   // A chunk's kernels come from one band of so many planes.
  std::uint32_t tile;   // A power of two.
  std::uint32_t chunk;  // In visibilities.
  bool bands_outermost;
  bool slides;

  // A thread's cells are a column of slots, each for one tile and the footprints that overhang it.
  std::uint32_t slots;
  std::uint32_t slot_rows;
  std::uint32_t cell_line;

  std::uint32_t kernels_per_band() const { return band * taps.kernels_per_plane; }
  // What was chosen, for the record.
  std::vector<Counter> counters() const;
};

// What the inner loops of one instruction set and precision offer.
struct LoopTraits {
  int lanes;
  std::size_t real_bytes;
  int usual_vectors;
  int max_vectors;
  bool slides;
  bool writes_cells;
};

std::vector<Parameter> shape_parameters();
// Throws InputError if the sizes are beyond the limits or the memory.
Shape choose_shape(const Geometry& geometry, const Settings& settings, const LoopTraits& loops);

}  // namespace fringe::gridding
