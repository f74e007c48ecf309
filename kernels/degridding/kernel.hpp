// Degridding as the harness sees it.
#pragma once

#include <memory>

#include "kernels/gridding/inputs.hpp"

namespace fringe::degridding {

std::unique_ptr<Kernel> make_kernel(gridding::FileReaders readers);

}  // namespace fringe::degridding
