#pragma once

#include <filesystem>

#include "model/stations.hpp"

namespace fringe {

// Reads a station list in local or Earth-centred coordinates (docs/formats.md). The result follows
// the Earth's curvature. Throws InputError with the line of any fault.
Layout read_layout(const std::filesystem::path& path);

}  // namespace fringe
