// The SOW's grid and image files: N x N doubles, complex in a grid, row-major, with no header.
#pragma once

#include <atomic>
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

// Takes whole rows from any number of threads.
class RawImage {
 public:
  RawImage(int side, const File& file) : side_(side), file_(file) {}

  std::uint64_t bytes() const { return offset_of(side_); }
  // Asks for all its blocks at once, which makes writing them cheaper. The system may decline.
  void reserve_blocks() const;
  void write(int first_row, std::span<const double> pixels);

 private:
  std::uint64_t offset_of(int row) const { return sizeof(double) * row * side_; }

  int side_;
  const File& file_;
  std::atomic<std::uint64_t> written_bytes_ = 0;
};

}  // namespace fringe
