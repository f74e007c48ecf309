#pragma once

#include "fringe/grid.hpp"

namespace fringe::fft {

// A tiled grid in double, in which each cell of `grid` has gained the conjugate of its mirror image
// about the cell side / 2. With an even side, row 0 and column 0 have none.
Grid made_hermitian(const Grid& grid);

}  // namespace fringe::fft
