// The transform from a grid to its image, as the harness sees it.
#pragma once

#include <memory>

#include "kernels/fft/trial.hpp"
#include "kernels/uv/inputs.hpp"

namespace fringe::fft {

// A side of 1200. Gridding's default would need 9.2 GB for the dense array.
constexpr double default_theta = 0.004;

// The reference grid and image of a problem from the folder `data`. Throws InputError if they are
// zero.
Case case_of(const uv::Problem& problem, const std::filesystem::path& data);

}  // namespace fringe::fft
