// The transform from a grid to its image, as the harness sees it.
#pragma once

#include <memory>

#include "fringe/fft.hpp"
#include "kernels/fft/answer.hpp"
#include "kernels/uv/inputs.hpp"

namespace fringe::fft {

// A side of 1200. Gridding's default would need 9.2 GB for the dense array.
constexpr double default_theta = 0.004;

// A grid with its reference answer.
struct Case {
  Grid grid;  // Tiled, in double.
  Sums expected;
};

// Of a problem from the folder `data`. Throws InputError if the image is zero.
Case case_of(const uv::Problem& problem, const std::filesystem::path& data);

void store_case(const Case& inputs, const std::filesystem::path& folder);
Case load_case(const std::filesystem::path& folder);

// Throws InputError if `variant` is no Fft, or if its array does not fit in memory.
std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::fft
