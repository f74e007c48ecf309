#include "kernels/uv/work.hpp"

#include "kernels/uv/coverage.hpp"

#include <algorithm>
#include <bit>

#include "kernels/uv/problem.hpp"

namespace fringe::uv {
namespace {

double kernels_in_use(const Geometry& geometry) {
  const std::size_t w_kernels =
      geometry.kernels->plane_w.size() * geometry.kernels->kernels_per_plane();
  std::vector<char> used(w_kernels + (geometry.beams == nullptr ? 0 : geometry.beams->size()));
  for (const Footprint& footprint : geometry.footprints) used[footprint.kernel] = 1;
  for (const BeamPair& pair : geometry.beam_pairs)
    used[w_kernels + pair.first] = used[w_kernels + pair.second] = 1;
  return static_cast<double>(std::ranges::count(used, 1));
}

// One bit for each cell, a word for each row of a tile. Only tiles that have one set are stored.
class CellSet {
 public:
  static constexpr int tile = 64;
  explicit CellSet(int side) : per_side_(side / tile + 1), slots_(per_side_ * per_side_) {}

  std::uint64_t& word(int x, int y) {
    std::uint32_t& slot = slots_[y / tile * per_side_ + x / tile];
    if (slot == 0) {
      words_.resize(words_.size() + tile);
      slot = static_cast<std::uint32_t>(words_.size() / tile);
    }
    return words_[std::size_t{slot - 1} * tile + y % tile];
  }

  // Returns how many of `count` cells along a row were not in the set.
  int insert(int x, int y, int count) {
    int added = 0;
    for (int width = 0; count > 0; x += width, count -= width) {
      width = std::min(count, tile - x % tile);
      const std::uint64_t bits = ~std::uint64_t{0} >> (tile - width) << (x % tile);
      std::uint64_t& held = word(x, y);
      if ((bits & ~held) != 0) added += std::popcount(bits & ~held);
      held |= bits;
    }
    return added;
  }

 private:
  std::size_t per_side_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint64_t> words_;
};

double covered_cells(const Geometry& geometry) {
  CellSet corners(geometry.grid_side);
  CellSet cells(geometry.grid_side);
  const int support = geometry.kernels->support;
  double count = 0;
  for (const Footprint& f : geometry.footprints) {
    if (corners.insert(f.x, f.y, 1) == 0) continue;
    for (int j = 0; j < support; ++j) count += cells.insert(f.x, f.y + j, support);
  }
  return count;
}

}  // namespace

Work work_of(const GridOperator& variant, const Geometry& geometry, Precision precision,
             int accesses_per_cell) {
  const double cell_bytes = precision == Precision::f64 ? 16 : 8;
  const auto taps = static_cast<double>(geometry.kernels->taps_per_kernel());
  const std::size_t stream_bytes =
      geometry.footprints.size() * (sizeof(Complex) + sizeof(Footprint)) +
      geometry.beam_pairs.size_bytes();
  const double flops = textbook_flops(geometry);
  return {.items = geometry.footprints.size(),
          .flops = flops,
          .executed_flops = variant.executed_flops().value_or(flops),
          .compulsory_bytes = static_cast<double>(stream_bytes) +
                              cell_bytes * (taps * kernels_in_use(geometry) +
                                            accesses_per_cell * covered_cells(geometry)),
          .counters = variant.counters()};
}

std::vector<NamedArray> arrays_of(const Geometry& geometry, const Complex* values,
                                  const Grid& grid) {
  std::vector<NamedArray> arrays{{"the visibilities", values},
                                 {"the kernel table", geometry.kernels->taps.data()},
                                 {"the footprints", geometry.footprints.data()}};
  if (geometry.beams != nullptr) arrays.push_back({"the A-kernels", geometry.beams->taps.data()});
  for (const std::uint32_t tile : covered_tiles(geometry)) {
    const Grid::Box box = grid.box_of(tile);
    arrays.push_back({"the grid", grid.cell<float>(box.x, box.y)});
  }
  return arrays;
}

}  // namespace fringe::uv
