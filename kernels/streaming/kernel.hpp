// Streaming as the harness sees it.
#pragma once

#include <memory>

#include "fringe/registry.hpp"

namespace fringe::streaming {

std::unique_ptr<Kernel> make_kernel();

// It reads no files, so it needs nothing from the program, and comes with its first variant.
void add_kernel_once(Registry& registry);

}  // namespace fringe::streaming
