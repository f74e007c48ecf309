// Streaming as the harness sees it.
#pragma once

#include <memory>

#include "fringe/registry.hpp"

namespace fringe::streaming {

std::unique_ptr<Kernel> make_kernel();

}  // namespace fringe::streaming
