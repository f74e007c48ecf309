#include "kernels/gridding/stored_case.hpp"

#include <fcntl.h>

#include "support/files.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

constexpr const char* file_name = "case.bin";
constexpr std::size_t tile_cells = std::size_t{Grid::tile_side} * Grid::tile_side;

struct Header {
  std::int64_t grid_side, support, oversampling, has_beams;
  double lambda;
};

// Writing and reading both list the arrays through this. Each is stored after its length.
template <class AnyCase, class Tiles, class Visit>
void for_each_array(AnyCase& stored, Tiles& tiles, const Visit& visit) {
  const auto each = [&](auto&... arrays) { (visit(arrays), ...); };
  auto& problem = stored.problem;
  each(problem.kernels.w.plane_w, problem.kernels.w.taps, problem.footprints, problem.values,
       problem.beam_pairs, problem.rows, problem.frequency_hz, stored.unchecked, tiles);
  if (auto& beams = problem.kernels.beams)
    each(beams->antennas, beams->time_mjd, beams->frequency_hz, beams->taps);
}

template <class AnyGrid>
auto cells_of(AnyGrid& grid, std::uint32_t tile) {
  const Grid::Box box = grid.box_of(tile);
  return std::span(grid.template cell<double>(box.x, box.y), tile_cells);
}

}  // namespace

void store_case(const Case& stored, const fs::path& folder) {
  const Problem& problem = stored.problem;
  const std::vector<std::uint32_t> tiles = stored.grid.occupied_tiles();
  const Header header{problem.grid_side, problem.kernels.w.support, problem.kernels.w.oversampling,
                      problem.kernels.beams ? 1 : 0, problem.lambda};
  const auto for_each_piece = [&](const auto& put) {
    put(std::span(&header, 1));
    for_each_array(stored, tiles, [&](const auto& array) {
      const std::uint64_t length = array.size();
      put(std::span(&length, 1));
      put(std::span(array.data(), length));
    });
    for (const std::uint32_t tile : tiles) put(cells_of(stored.grid, tile));
  };
  double bytes = 0;
  for_each_piece([&](auto piece) { bytes += static_cast<double>(piece.size_bytes()); });
  require_disk(folder, bytes, "the cached inputs");

  const File file(folder / file_name, O_WRONLY | O_CREAT | O_TRUNC);
  std::uint64_t offset = 0;
  for_each_piece([&](auto piece) {
    file.write_at(offset, std::as_bytes(piece));
    offset += piece.size_bytes();
  });
  // Writing back later would disturb the measurements.
  file.sync();
}

Case load_case(const fs::path& folder) {
  const File file(folder / file_name, O_RDONLY);
  std::uint64_t offset = 0;
  const auto take = [&](auto piece) {
    file.read_at(offset, std::as_writable_bytes(piece));
    offset += piece.size_bytes();
  };
  Header header{};
  take(std::span(&header, 1));
  const auto side = static_cast<int>(header.grid_side);
  const auto support = static_cast<int>(header.support);
  Case loaded{{side, header.lambda, {{support, static_cast<int>(header.oversampling)}}},
              Grid(side, Precision::f64, GridStorage::tiled),
              {}};
  if (header.has_beams != 0) loaded.problem.kernels.beams = BeamTable{support};
  std::vector<std::uint32_t> tiles;
  for_each_array(loaded, tiles, [&](auto& array) {
    std::uint64_t length = 0;
    take(std::span(&length, 1));
    array.resize(length);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(array.data(), length));
#pragma omp parallel for schedule(static)
    for (std::size_t at = 0; at < bytes.size(); at += 4096) bytes[at] = std::byte{};
    take(bytes);
  });
  loaded.grid.reserve(tiles);
  parallel_for(tiles.size(), [&](std::size_t index) {
    const auto bytes = std::as_writable_bytes(cells_of(loaded.grid, tiles[index]));
    file.read_at(offset + index * bytes.size(), bytes);
  });
  return loaded;
}

}  // namespace fringe::gridding
