#include "formats/raw_grid.hpp"

#include <fcntl.h>

#include <algorithm>
#include <vector>

namespace fringe {
namespace {

constexpr int block_bytes = 4096;
// A gap smaller than a block of the file system saves nothing, and costs a system call.
constexpr std::uint32_t bridged_tiles = block_bytes / (Grid::tile_side * sizeof(Complex));

}  // namespace

void write_sparse_grid(const Grid& grid, std::span<const std::uint32_t> tiles, const File& file) {
  const auto side = static_cast<std::uint64_t>(grid.side());
  file.resize(side * side * sizeof(Complex));
  std::vector<Complex> row;
  for (std::size_t first = 0, last = 0; first < tiles.size(); first = ++last) {
    const Grid::Box start = grid.box_of(tiles[first]);
    while (last + 1 < tiles.size() && tiles[last + 1] - tiles[last] <= bridged_tiles &&
           grid.box_of(tiles[last + 1]).y == start.y) {
      ++last;
    }
    const Grid::Box end = grid.box_of(tiles[last]);
    row.assign(end.x + end.width - start.x, 0);
    for (int y = start.y; y < start.y + start.height; ++y) {
      for (std::size_t index = first; index <= last; ++index) {
        const Grid::Box box = grid.box_of(tiles[index]);
        std::copy_n(grid.cell<double>(box.x, y), box.width, &row[box.x - start.x]);
      }
      file.write_at((y * side + start.x) * sizeof(Complex), std::as_bytes(std::span(row)));
    }
  }
}

void ImageWriter::write(int first_row, std::span<const double> pixels) {
  file_.write_at(sizeof(double) * first_row * side_, std::as_bytes(pixels));
  // Now and then, start the disk and give back the pages that it has finished with. Reusing them is
  // much faster than taking gigabytes of new ones, and this never waits for the data to be written.
  constexpr std::uint64_t step_bytes = std::uint64_t{32} << 20;
  const std::uint64_t before = written_bytes_.fetch_add(pixels.size_bytes());
  if (before / step_bytes != (before + pixels.size_bytes()) / step_bytes) {
    posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

double sparse_grid_bytes(int side, std::size_t tiles) {
  return std::min(static_cast<double>(side) * side * sizeof(Complex),
                  static_cast<double>(tiles) * Grid::tile_side * 2 * block_bytes);
}

}  // namespace fringe
