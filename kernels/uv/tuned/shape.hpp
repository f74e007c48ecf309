// The sizes that a tuned variant works in, chosen for the data and the processor unless the user
// sets them.
#pragma once

#include <vector>

#include "fringe/isa.hpp"
#include "kernels/uv/tuned/item_loops.hpp"
#include "kernels/uv/tuned/tap_layout.hpp"

namespace fringe::uv {

struct Shape {
  static constexpr int max_chunk = 32'768;

  LoopTraits loops;
  TapLayout taps;
  Isa isa;
  ItemLoops item_loops;

  std::uint32_t band;   // A chunk's kernels come from one band of so many planes.
  std::uint32_t tile;   // A power of two.
  std::uint32_t chunk;  // In visibilities.
  bool bands_outermost;

  // A thread's cells are a column of slots, each for one tile and the footprints that overhang it.
  std::uint32_t slots;
  std::uint32_t slot_rows;
  std::uint32_t cell_line;

  std::uint32_t kernels_per_band() const { return band * taps.kernels_per_plane; }
  // What was chosen, for the record.
  std::vector<Counter> counters() const;
};

std::vector<Parameter> shape_parameters();
// Throws InputError if the sizes are beyond the limits or the memory.
Shape choose_shape(const Geometry& geometry, const Settings& settings, const LoopTraits& loops);

}  // namespace fringe::uv
