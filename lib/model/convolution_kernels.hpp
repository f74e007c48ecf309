// Making w-kernels and A-kernels from their far fields.
#pragma once

#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe {

// The table of simple imaging: the single tap 1.
KernelTable single_tap();

// Allocates a table's taps. Throws InputError if it is beyond the limits or the memory.
void allocate_taps(KernelTable& table);

// REQUIRES: 0 < theta < sqrt(2), so that the field lies on the sky.
KernelTable make_w_kernels(double theta, std::vector<double> plane_w, int support,
                           int oversampling);

// Beams whose far field is 1, with 1 % of noise in gain and in phase.
BeamTable make_noisy_beams(std::size_t antennas, std::vector<double> time_mjd,
                           std::vector<double> frequency_hz, int support, std::uint64_t seed);

}  // namespace fringe
