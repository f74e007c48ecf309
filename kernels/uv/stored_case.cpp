#include "kernels/uv/stored_case.hpp"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <map>

#include "kernels/common/typed_kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "mpi/ranks.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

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

template <class T>
void touch_together(std::span<T> array) {
  const std::span<std::byte> bytes = std::as_writable_bytes(array);
#pragma omp parallel for schedule(static)
  for (std::size_t at = 0; at < bytes.size(); at += 4096) bytes[at] = std::byte{};
}

// Consecutive visibilities of the whole problem.
struct Range {
  std::size_t first;
  std::size_t count;
};

// Keeps the rows of this rank's baselines, and returns where their visibilities were. Baselines are
// taken in order, and the ranks get about equally many visibilities.
std::vector<Range> keep_own_rows(Buffer<Row>& rows) {
  std::vector<std::uint64_t> middles;  // Of each baseline, were they laid end to end.
  for (const Row& row : rows) {
    if (row.baseline >= middles.size()) middles.resize(row.baseline + 1);
    middles[row.baseline] += row.count;
  }
  std::uint64_t total = 0;
  for (std::uint64_t& middle : middles) total += std::exchange(middle, total + middle / 2);

  std::vector<Range> ranges;
  std::size_t kept = 0;
  std::uint32_t count = 0;
  for (Row row : rows) {
    if (static_cast<int>(middles[row.baseline] * ranks::count() / total) != ranks::index())
      continue;
    if (ranges.empty() || ranges.back().first + ranges.back().count != row.first)
      ranges.push_back({row.first, 0});
    ranges.back().count += row.count;
    row.first = std::exchange(count, count + row.count);
    rows[kept++] = row;
  }
  rows.resize(kept);
  return ranges;
}

template <class T>
void read_ranges(const File& file, std::uint64_t offset, const std::vector<Range>& ranges,
                 Buffer<T>& array) {
  for (const Range& range : ranges) array.resize(array.size() + range.count);
  touch_together(array.span());
  T* next = array.data();
  for (const Range& range : ranges) {
    file.read_at(offset + range.first * sizeof(T),
                 std::as_writable_bytes(std::span(next, range.count)));
    next += range.count;
  }
}

}  // namespace

void store_case(const Case& stored, const fs::path& folder) {
  const Problem& problem = stored.problem;
  const std::vector<std::uint32_t> tiles = stored.grid.occupied_tiles();
  const Header header{problem.grid_side, problem.kernels.w.support, problem.kernels.w.oversampling,
                      problem.kernels.beams ? 1 : 0, problem.lambda};
  std::vector<std::span<const std::byte>> arrays{std::as_bytes(std::span(&header, 1))};
  std::deque<std::uint64_t> lengths;
  for_each_array(stored, tiles, [&](const auto& array) {
    arrays.push_back(std::as_bytes(std::span(&lengths.emplace_back(array.size()), 1)));
    arrays.push_back(std::as_bytes(std::span(array.data(), array.size())));
  });
  for (const std::uint32_t tile : tiles)
    arrays.push_back(std::as_bytes(cells_of<double>(stored.grid, tile)));
  store_arrays(folder, arrays);
}

Case load_case(const fs::path& folder) {
  // Not through StoredArrays, because ranks and threads each read only their own parts.
  const File file(folder / "arrays.bin", O_RDONLY);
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
  Problem& problem = loaded.problem;
  // Where the arrays with an element for each visibility lie. The rows say what to read of them.
  std::map<const void*, std::uint64_t> offsets{
      {&problem.footprints, 0}, {&problem.values, 0}, {&problem.beam_pairs, 0}};
  for_each_array(loaded, tiles, [&](auto& array) {
    std::uint64_t length = 0;
    take(std::span(&length, 1));
    if (offsets.contains(&array)) {
      offsets[&array] = std::exchange(offset, offset + length * sizeof array[0]);
      return;
    }
    array.resize(length);
    touch_together(std::span(array.data(), length));
    take(std::span(array.data(), length));
  });
  const std::vector<Range> ranges = keep_own_rows(problem.rows);
  read_ranges(file, offsets[&problem.footprints], ranges, problem.footprints);
  read_ranges(file, offsets[&problem.values], ranges, problem.values);
  if (problem.kernels.beams)
    read_ranges(file, offsets[&problem.beam_pairs], ranges, problem.beam_pairs);
  if (ranks::index() > 0) return loaded;
  loaded.grid.reserve(tiles);
  parallel_for(tiles.size(), [&](std::size_t index) {
    const auto bytes = std::as_writable_bytes(cells_of<double>(loaded.grid, tiles[index]));
    file.read_at(offset + index * bytes.size(), bytes);
  });
  return loaded;
}

}  // namespace fringe::uv
