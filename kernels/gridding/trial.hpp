// Running a gridder, for the harness and for imaging.
#pragma once

#include <memory>

#include "kernels/gridding/stored_case.hpp"

namespace fringe::gridding {

// Throws InputError if a plug-in registered something else as a gridder.
std::unique_ptr<Gridder> as_gridder(std::unique_ptr<Variant> variant);

// An empty grid of the kind that `gridder` takes, with `tiles` reserved.
Grid grid_for(const Gridder& gridder, int side, std::span<const std::uint32_t> tiles,
              const Settings& settings);

std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Gridder> gridder, Settings settings);

}  // namespace fringe::gridding
