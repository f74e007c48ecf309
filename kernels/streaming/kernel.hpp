// Streaming as the harness sees it.
#pragma once

#include <memory>

#include "fringe/kernel.hpp"

namespace fringe::streaming {

std::unique_ptr<Kernel> make_kernel();

}  // namespace fringe::streaming
