// A square grid of complex cells, indexed [y][x].
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fringe/buffer.hpp"

namespace fringe {

using Complex = std::complex<double>;

enum class Precision { f64, f32 };

enum class GridStorage {
  dense,  // One row-major array. Pages that are never written take no memory.
  tiled,  // Only the tiles that were reserved exist.
};

// Either storage can be read as tiles of tile_side × tile_side cells, numbered row by row.
class Grid {
 public:
  static constexpr int tile_side = 32;
  static constexpr int max_side = 131'072;

  // All cells start as zero. REQUIRES: 1 <= side <= max_side.
  Grid(int side, Precision precision, GridStorage storage);

  int side() const { return side_; }
  int tiles_per_side() const { return tiles_per_side_; }
  Precision precision() const { return precision_; }
  GridStorage storage() const { return storage_; }
  // Cells from one row to the next, within a tile or across the dense array.
  std::size_t row_stride() const { return storage_ == GridStorage::dense ? side_ : tile_side; }

  struct Box {
    int x, y, width, height;
  };
  // The cells of a tile. Those at the far edges may be smaller than the rest.
  Box box_of(std::uint32_t tile) const {
    const int x = static_cast<int>(tile % tiles_per_side_) * tile_side;
    const int y = static_cast<int>(tile / tiles_per_side_) * tile_side;
    return {x, y, std::min(tile_side, side_ - x), std::min(tile_side, side_ - y)};
  }
  std::uint32_t tile_of(int x, int y) const {
    return static_cast<unsigned>(y) / tile_side * tiles_per_side_ +
           static_cast<unsigned>(x) / tile_side;
  }

  // Makes these tiles writable, keeping what the grid holds. Not thread-safe. Throws InputError if
  // they do not fit in memory.
  void reserve(std::span<const std::uint32_t> tiles);

  // The cell, or null if its tile does not exist. Its row is contiguous to the end of the tile, and
  // in dense storage to the end of the grid. REQUIRES: Real matches precision().
  template <class Real>
  std::complex<Real>* cell(int x, int y) {
    auto* tile = static_cast<std::complex<Real>*>(tiles_[tile_of(x, y)]);
    if (tile == nullptr) return nullptr;
    return tile + static_cast<unsigned>(y) % tile_side * row_stride() +
           static_cast<unsigned>(x) % tile_side;
  }
  template <class Real>
  const std::complex<Real>* cell(int x, int y) const {
    return const_cast<Grid*>(this)->cell<Real>(x, y);
  }

  // The cell's value in either precision; zero if its tile does not exist.
  Complex value(int x, int y) const;
  // In ascending order, the tiles with a cell that is not zero, wherever it is.
  std::vector<std::uint32_t> occupied_tiles() const;
  // Sets every cell to zero, without touching pages that were never written.
  void clear();

 private:
  std::size_t cell_bytes() const { return precision_ == Precision::f64 ? 16 : 8; }

  int side_;
  int tiles_per_side_;
  Precision precision_;
  GridStorage storage_;
  Buffer<void*> tiles_;
  std::vector<Buffer<std::byte>> slabs_;
};

}  // namespace fringe
