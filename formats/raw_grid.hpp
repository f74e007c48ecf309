// The SOW's outputs: N x N complex doubles or doubles, row-major, with no header.
#pragma once

#include <cstdint>
#include <span>

#include "fringe/grid.hpp"
#include "support/files.hpp"

namespace fringe {

// Writes only `tiles`, leaving holes that read as zeros and take no disk.
// REQUIRES: `grid` is in double, and `tiles` ascend.
void write_sparse_grid(const Grid& grid, std::span<const std::uint32_t> tiles, const File& file);

// At most the disk that this many tiles take in such a file.
double sparse_grid_bytes(int side, std::size_t tiles);

}  // namespace fringe
