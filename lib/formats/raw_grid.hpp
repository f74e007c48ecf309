// The SOW's grid file: N x N complex doubles, row-major, with no header.
#pragma once

#include <cstdint>
#include <span>

#include "fringe/grid.hpp"
#include "support/files.hpp"

namespace fringe {

// Writes only `tiles`, leaving holes that read as zeros and take no disk.
// REQUIRES: `grid` is in double, and `tiles` ascend.
void write_sparse_grid(const Grid& grid, std::span<const std::uint32_t> tiles, const File& file);

// Reads parts of such a file. Faults throw InputError.
class GridReader {
 public:
  // Checks at once that the file has the size of such a grid.
  GridReader(const fs::path& path, int side);

  // Reserves `tiles` in `grid` and fills them. Their cells must be finite.
  // REQUIRES: `tiles` ascend.
  void read(std::span<const std::uint32_t> tiles, Grid& grid) const;

 private:
  File file_;
};

// At most the disk that this many tiles take in such a file.
double sparse_grid_bytes(int side, std::size_t tiles);

}  // namespace fringe
