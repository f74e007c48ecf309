// Gridding as the harness sees it.
#pragma once

#include <memory>

#include "kernels/gridding/inputs.hpp"

namespace fringe::gridding {

std::unique_ptr<Kernel> make_kernel(FileReaders readers);

}  // namespace fringe::gridding
