// A grid with its reference answer, cached for the workers of one sweep, and a variant bound to it.
#pragma once

#include <filesystem>
#include <memory>

#include "fringe/fft.hpp"
#include "kernels/fft/answer.hpp"

namespace fringe::fft {

struct Case {
  Grid grid;  // Tiled, in double.
  Sums expected;
};

void store_case(const Case& inputs, const std::filesystem::path& folder);
Case load_case(const std::filesystem::path& folder);

// Throws InputError if `variant` is no Fft, or if its array does not fit in memory.
std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::fft
