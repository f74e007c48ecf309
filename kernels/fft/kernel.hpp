// The transform from a grid to its image, as the harness sees it.
#pragma once

#include <memory>

#include "kernels/gridding/inputs.hpp"

namespace fringe::fft {

std::unique_ptr<Kernel> make_kernel(gridding::FileReaders readers);

}  // namespace fringe::fft
