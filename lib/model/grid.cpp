#include "fringe/grid.hpp"

#include <fmt/format.h>

#include <cstring>
#include <optional>

#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace fringe {
namespace {

bool all_zero(std::span<const std::byte> bytes) {
  static const std::vector<std::byte> zeros(Grid::tile_side * sizeof(Complex));
  return std::memcmp(bytes.data(), zeros.data(), bytes.size()) == 0;
}

}  // namespace

Grid::Grid(int side, Precision precision, GridStorage storage)
    : side_(side),
      tiles_per_side_((side + tile_side - 1) / tile_side),
      precision_(precision),
      storage_(storage),
      tiles_(static_cast<std::size_t>(tiles_per_side_) * tiles_per_side_) {
  if (storage_ != GridStorage::dense) return;
  std::byte* cells = slabs_.emplace_back(row_stride() * side_ * cell_bytes()).data();
  for (std::uint32_t tile = 0; tile < tiles_.size(); ++tile) {
    const Box box = box_of(tile);
    tiles_[tile] = cells + (box.y * row_stride() + box.x) * cell_bytes();
  }
}

void Grid::reserve(std::span<const std::uint32_t> tiles) {
  if (storage_ == GridStorage::dense) {
    // With huge pages, one written cell would bring in several whole rows.
    const bool is_sparse = tiles.size() < tiles_.size() / 8;
    if (is_sparse) use_small_pages(slabs_[0].span());
    const auto whole = static_cast<double>(slabs_[0].size());
    const auto sparse = static_cast<double>(tiles.size() * tile_side * 2 * page_bytes());
    require_memory(is_sparse ? std::min(sparse, whole) : whole,
                   fmt::format("the written part of a dense {0} x {0} grid", side_));
    return;
  }
  std::vector<std::uint32_t> missing;
  for (const std::uint32_t tile : tiles) {
    if (tiles_[tile] == nullptr) missing.push_back(tile);
  }
  const std::size_t tile_bytes = cell_bytes() * tile_side * tile_side;
  require_memory(static_cast<double>(missing.size() * tile_bytes),
                 fmt::format("a grid with {} occupied tiles", missing.size()));
  std::byte* slab = slabs_.emplace_back(missing.size() * tile_bytes).data();
  for (std::size_t i = 0; i < missing.size(); ++i) tiles_[missing[i]] = slab + i * tile_bytes;
}

Complex Grid::value(int x, int y) const {
  if (tiles_[tile_of(x, y)] == nullptr) return 0;
  return precision_ == Precision::f64 ? *cell<double>(x, y) : Complex(*cell<float>(x, y));
}

std::vector<std::uint32_t> Grid::occupied_tiles() const {
  std::vector<std::vector<std::uint32_t>> by_band(tiles_per_side_);
  const PageMap page_map;
  parallel_for(by_band.size(), [&](std::size_t band) {
    const auto first = static_cast<std::uint32_t>(band * tiles_per_side_);
    const int height = box_of(first).height;
    const std::size_t row_bytes = row_stride() * cell_bytes();
    std::optional<TouchedPages> touched;
    if (storage_ == GridStorage::dense) {
      touched.emplace(page_map,
                      slabs_[0].span().subspan(band * tile_side * row_bytes, height * row_bytes));
    }
    // Row by row across the band, which is the order of a dense grid in memory.
    std::vector<char> occupied(tiles_per_side_);
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < tiles_per_side_; ++column) {
        const auto* tile = static_cast<const std::byte*>(tiles_[first + column]);
        if (tile == nullptr || occupied[column] != 0) continue;
        const int width = std::min(tile_side, side_ - column * tile_side);
        const std::span cells(tile + row * row_bytes, width * cell_bytes());
        if ((!touched || touched->any(cells)) && !all_zero(cells)) occupied[column] = 1;
      }
    }
    for (int column = 0; column < tiles_per_side_; ++column) {
      if (occupied[column] != 0) by_band[band].push_back(first + column);
    }
  });
  std::vector<std::uint32_t> tiles;
  for (const auto& band : by_band) tiles.insert(tiles.end(), band.begin(), band.end());
  return tiles;
}

void Grid::clear() {
  const std::vector<std::uint32_t> tiles = occupied_tiles();
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Box box = box_of(tiles[index]);
    auto* tile = static_cast<std::byte*>(tiles_[tiles[index]]);
    for (int row = 0; row < box.height; ++row) {
      std::memset(tile + row * row_stride() * cell_bytes(), 0, box.width * cell_bytes());
    }
  });
}

}  // namespace fringe
