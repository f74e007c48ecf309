// The delay polynomials of a correlation.
#pragma once

#include <filesystem>
#include <vector>

#include "model/voltages.hpp"

namespace fringe {

// Reads rows of d0, d1 and d2: from a text table, or from the dataset `delay_poly` of an HDF5 file.
// Throws InputError.
std::vector<DelayPolynomial> read_delays(const std::filesystem::path& path);

}  // namespace fringe
