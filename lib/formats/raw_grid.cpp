#include "formats/raw_grid.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fringe/error.hpp"
#include "support/parallel.hpp"

namespace fringe {
namespace {

constexpr int block_bytes = 4096;
// A gap smaller than a block of the file system saves nothing, and costs a system call.
constexpr std::uint32_t bridged_tiles = block_bytes / (Grid::tile_side * sizeof(Complex));

// Neighbouring tiles of one band. A row of their cells is one piece of the file.
struct Strip {
  std::span<const std::uint32_t> tiles;
  Grid::Box box;

  std::uint64_t offset(int side, int y) const {
    return (static_cast<std::uint64_t>(y) * side + box.x) * sizeof(Complex);
  }
};

std::vector<Strip> strips_of(const Grid& grid, std::span<const std::uint32_t> tiles) {
  std::vector<Strip> strips;
  for (std::size_t first = 0, last = 0; first < tiles.size(); first = ++last) {
    Grid::Box box = grid.box_of(tiles[first]);
    while (last + 1 < tiles.size() && tiles[last + 1] - tiles[last] <= bridged_tiles &&
           grid.box_of(tiles[last + 1]).y == box.y) {
      ++last;
    }
    const Grid::Box end = grid.box_of(tiles[last]);
    box.width = end.x + end.width - box.x;
    strips.push_back({tiles.subspan(first, last + 1 - first), box});
  }
  return strips;
}

template <class Real>
void read_strip(const File& file, const Strip& strip, Grid& grid) {
  std::vector<Complex> row(strip.box.width);
  for (int y = strip.box.y; y < strip.box.y + strip.box.height; ++y) {
    file.read_at(strip.offset(grid.side(), y), std::as_writable_bytes(std::span(row)));
    for (const std::uint32_t tile : strip.tiles) {
      const Grid::Box box = grid.box_of(tile);
      std::complex<Real>* cells = grid.cell<Real>(box.x, y);
      for (int x = box.x; x < box.x + box.width; ++x) {
        const Complex value = row[x - strip.box.x];
        if (!std::isfinite(value.real()) || !std::isfinite(value.imag())) {
          throw InputError(fmt::format("{}: the cell x={} y={} is not finite; make the grid again",
                                       file.path().string(), x, y));
        }
        *cells++ = std::complex<Real>(value);
      }
    }
  }
}

const fs::path& required(const fs::path& path) {
  require_file(path);
  return path;
}

}  // namespace

void write_sparse_grid(const Grid& grid, std::span<const std::uint32_t> tiles, const File& file) {
  const auto side = static_cast<std::uint64_t>(grid.side());
  file.resize(side * side * sizeof(Complex));
  std::vector<Complex> row;
  for (const Strip& strip : strips_of(grid, tiles)) {
    row.assign(strip.box.width, 0);
    for (int y = strip.box.y; y < strip.box.y + strip.box.height; ++y) {
      for (const std::uint32_t tile : strip.tiles) {
        const Grid::Box box = grid.box_of(tile);
        std::copy_n(grid.cell<double>(box.x, y), box.width, &row[box.x - strip.box.x]);
      }
      file.write_at(strip.offset(grid.side(), y), std::as_bytes(std::span(row)));
    }
  }
}

GridReader::GridReader(const fs::path& path, int side) : file_(required(path), O_RDONLY) {
  const auto bytes_of = [](std::uint64_t n) { return n * n * sizeof(Complex); };
  const std::uint64_t size = file_.size();
  if (size != bytes_of(side)) {
    const auto other = std::llround(std::sqrt(static_cast<double>(size) / sizeof(Complex)));
    throw InputError(fmt::format(
        "{0}: has {1} bytes{2}, but a {3} x {3} grid has {4}; give the file of `image --grid`, "
        "with "
        "the theta and lambda that made it",
        path.string(), size,
        size > 0 && size == bytes_of(other) ? fmt::format(" like a {0} x {0} grid", other) : "",
        side, bytes_of(side)));
  }
  // Reading ahead would fill the page cache with the zeros between the tiles.
  posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_RANDOM);
}

void GridReader::read(std::span<const std::uint32_t> tiles, Grid& grid) const {
  grid.reserve(tiles);
  const std::vector<Strip> strips = strips_of(grid, tiles);
  const auto read_one = grid.precision() == Precision::f64 ? read_strip<double> : read_strip<float>;
  parallel_for(strips.size(), [&](std::size_t index) { read_one(file_, strips[index], grid); });
}

double sparse_grid_bytes(int side, std::size_t tiles) {
  return std::min(static_cast<double>(side) * side * sizeof(Complex),
                  static_cast<double>(tiles) * Grid::tile_side * 2 * block_bytes);
}

void RawImage::reserve_blocks() const {
  fallocate(file_.descriptor(), 0, 0, static_cast<off_t>(bytes()));
}

void RawImage::write(int first_row, std::span<const double> pixels) {
  file_.write_at(offset_of(first_row), std::as_bytes(pixels));
  // Now and then, start the disk and give back the pages that it has finished with. Reusing them
  // is much faster than taking gigabytes of new ones, and this never waits for the data.
  constexpr std::uint64_t step_bytes = std::uint64_t{32} << 20;
  const std::uint64_t before = written_bytes_.fetch_add(pixels.size_bytes());
  if (before / step_bytes != (before + pixels.size_bytes()) / step_bytes)
    posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace fringe
