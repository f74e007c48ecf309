#include "kernels/gridding/stored_case.hpp"

#include <fcntl.h>

#include "support/files.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

constexpr const char* file_name = "case.bin";
constexpr std::size_t tile_cells = std::size_t{Grid::tile_side} * Grid::tile_side;

struct Header {
  std::int64_t grid_side, support, oversampling, planes, taps, visibilities, tiles;
};

// Writing and reading both list the arrays through this.
template <class AnyProblem, class Tiles, class Visit>
void for_each_array(AnyProblem& problem, Tiles& tiles, const Visit& visit) {
  visit(std::span(problem.kernels.plane_w));
  visit(problem.kernels.taps.span());
  visit(problem.footprints.span());
  visit(problem.values.span());
  visit(std::span(tiles));
}

template <class AnyGrid>
auto cells_of(AnyGrid& grid, std::uint32_t tile) {
  const Grid::Box box = grid.box_of(tile);
  return std::span(grid.template cell<double>(box.x, box.y), tile_cells);
}

}  // namespace

void store_case(const Problem& problem, const Grid& expected, const fs::path& folder) {
  const std::vector<std::uint32_t> tiles = expected.occupied_tiles();
  const KernelTable& kernels = problem.kernels;
  const Header header{problem.grid_side,        kernels.support,
                      kernels.oversampling,     std::ssize(kernels.plane_w),
                      std::ssize(kernels.taps), std::ssize(problem.values),
                      std::ssize(tiles)};
  std::vector<std::span<const std::byte>> pieces{std::as_bytes(std::span(&header, 1))};
  for_each_array(problem, tiles, [&](auto array) { pieces.push_back(std::as_bytes(array)); });
  for (const std::uint32_t tile : tiles) pieces.push_back(std::as_bytes(cells_of(expected, tile)));
  double bytes = 0;
  for (const auto piece : pieces) bytes += static_cast<double>(piece.size());
  require_disk(folder, bytes, "the cached inputs");

  const File file(folder / file_name, O_WRONLY | O_CREAT | O_TRUNC);
  std::uint64_t offset = 0;
  for (const auto piece : pieces) {
    file.write_at(offset, piece);
    offset += piece.size();
  }
  // Writing back later would disturb the measurements.
  file.sync();
}

Case load_case(const fs::path& folder) {
  const File file(folder / file_name, O_RDONLY);
  Header header{};
  file.read_at(0, std::as_writable_bytes(std::span(&header, 1)));
  Problem problem{static_cast<int>(header.grid_side),
                  {static_cast<int>(header.support), static_cast<int>(header.oversampling),
                   std::vector<double>(header.planes), Buffer<Complex>(header.taps)},
                  Buffer<Footprint>(header.visibilities),
                  Buffer<Complex>(header.visibilities),
                  {}};
  std::vector<std::uint32_t> tiles(header.tiles);
  std::uint64_t offset = sizeof header;
  for_each_array(problem, tiles, [&](auto array) {
    const std::span<std::byte> bytes = std::as_writable_bytes(array);
#pragma omp parallel for schedule(static)
    for (std::size_t at = 0; at < bytes.size(); at += 4096) bytes[at] = std::byte{};
    file.read_at(offset, bytes);
    offset += bytes.size();
  });
  Grid expected(problem.grid_side, Precision::f64, GridStorage::tiled);
  expected.reserve(tiles);
  parallel_for(tiles.size(), [&](std::size_t index) {
    const auto bytes = std::as_writable_bytes(cells_of(expected, tiles[index]));
    file.read_at(offset + index * bytes.size(), bytes);
  });
  return {std::move(problem), std::move(expected)};
}

}  // namespace fringe::gridding
