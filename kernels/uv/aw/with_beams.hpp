// Aw-projection for variants that know only kernel tables. Inside run(), the kernels of a small
// batch are convolved by FFT into a table, and the variant is prepared and run on that batch.
#pragma once

#include <memory>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"

namespace fringe::uv {

std::unique_ptr<Gridder> with_beams(std::unique_ptr<Gridder> gridder);
std::unique_ptr<Degridder> with_beams(std::unique_ptr<Degridder> degridder);

}  // namespace fringe::uv
