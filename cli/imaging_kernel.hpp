// The whole imaging job as the harness sees it. It lives here because it needs the file formats.
#pragma once

#include "fringe/registry.hpp"
#include "kernels/gridding/inputs.hpp"

namespace fringe::cli {

// Adds the kernel `imaging` and its variants. REQUIRES: `registry` has the gridders.
void add_imaging(Registry& registry, const gridding::FileReaders& readers);

}  // namespace fringe::cli
