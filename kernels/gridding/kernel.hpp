// Running a gridder, for the harness and for imaging.
#pragma once

#include <memory>

#include "fringe/gridding.hpp"
#include "kernels/common/typed_kernel.hpp"

namespace fringe::gridding {

// `variant` as a gridder that can take Aw-projection if `has_beams`. Throws InputError if a plug-in
// registered something else as a gridder.
std::unique_ptr<Gridder> as_gridder(std::unique_ptr<Variant> variant, bool has_beams);

// Makes room in `grid` for what `gridder` may write when the footprints cover `tiles`.
void reserve_for(const Gridder& gridder, std::span<const std::uint32_t> tiles, Grid& grid);

// An empty grid of the kind that `gridder` takes, with that room.
Grid grid_for(const Gridder& gridder, int side, std::span<const std::uint32_t> tiles,
              const Settings& settings);

}  // namespace fringe::gridding
