// The Gaussian that fits the middle of a point spread function best.
#pragma once

#include <span>

#include "fringe/psv.hpp"

namespace fringe {

// `psf` is square, runs from south to north in rows from west to east, and is 1 at the pixel
// side / 2. `finest_rad` is the period of the finest fringe. The fit is by least squares, in a box
// of about ten beams.
PsvProblem::Shape fit_beam(std::span<const double> psf, int side, double pixel_rad,
                           double finest_rad);

}  // namespace fringe
