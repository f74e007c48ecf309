#include "kernels/gridding/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "kernels/common/difference.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/plain_kernels.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

// Every thread reads every footprint, so more would only compete for memory.
constexpr std::size_t max_threads = 16;

// Leaves out the cells whose tile does not exist.
void add_row(Grid& grid, int x, int y, std::span<const Complex> taps, Complex value) {
  while (!taps.empty()) {
    const auto in_tile = std::min<std::size_t>(taps.size(), Grid::tile_side - x % Grid::tile_side);
    if (Complex* cell = grid.cell<double>(x, y)) {
      for (const Complex& tap : taps.first(in_tile)) {
        *cell++ += tap.real() * value + tap.imag() * Complex(value.imag(), -value.real());
      }
    }
    x += static_cast<int>(in_tile);
    taps = taps.subspan(in_tile);
  }
}

template <class Visit>
void for_each_tile(const Footprint& f, int support, const Visit& visit) {
  const auto next = [](int cell) { return (cell / Grid::tile_side + 1) * Grid::tile_side; };
  for (int y = f.y; y < f.y + support; y = next(y)) {
    for (int x = f.x; x < f.x + support; x = next(x)) visit(x, y);
  }
}

void add_w_projection(const Geometry& geometry, std::span<const Complex> values, Grid& grid) {
  const int support = geometry.kernels->support;
  const auto parts = static_cast<int>(std::min(team_size(), max_threads));
  parallel_for(parts, [&](std::size_t part) {
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Footprint& footprint = geometry.footprints[n];
      const std::span kernel(geometry.kernels->kernel(footprint.kernel),
                             geometry.kernels->taps_per_kernel());
      // A part owns the rows whose number it is, modulo `parts`.
      const int first = (static_cast<int>(part) + parts - footprint.y % parts) % parts;
      for (int j = first; j < support; j += parts) {
        add_row(grid, footprint.x, footprint.y + j,
                kernel.subspan(static_cast<std::size_t>(j) * support, support), values[n]);
      }
    }
  });
}

// The convolutions of a batch are shared out, and its kernels then added in order.
void add_aw_projection(const Geometry& geometry, std::span<const Complex> values, Grid& grid) {
  const int support = geometry.kernels->support;
  const std::size_t taps = geometry.kernels->taps_per_kernel();
  const std::size_t batch_size = std::max(team_size(), (std::size_t{1} << 20) / taps);
  std::vector<Complex> kernels(batch_size * taps);
  std::vector<std::size_t> batch;
  for (std::size_t n = 0; n < values.size(); batch.clear()) {
    for (; n < values.size() && batch.size() < batch_size; ++n) {
      bool is_wanted = false;
      for_each_tile(geometry.footprints[n], support,
                    [&](int x, int y) { is_wanted |= grid.cell<double>(x, y) != nullptr; });
      if (is_wanted) batch.push_back(n);
    }
    parallel_ranges(batch.size(), team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      uv::PlainKernels plain(geometry);
                      for (std::size_t k = begin; k < end; ++k)
                        std::ranges::copy(plain.of(batch[k]), &kernels[k * taps]);
                    });
    for (std::size_t k = 0; k < batch.size(); ++k) {
      const Footprint& footprint = geometry.footprints[batch[k]];
      for (int j = 0; j < support; ++j) {
        add_row(grid, footprint.x, footprint.y + j,
                std::span(kernels).subspan((k * support + j) * support, support), values[batch[k]]);
      }
    }
  }
}

// For each tile, the footprints that reach it.
std::vector<std::uint32_t> tile_loads(const Geometry& geometry) {
  const Grid grid(geometry.grid_side, Precision::f64, GridStorage::tiled);
  std::vector<std::uint32_t> loads(static_cast<std::size_t>(grid.tiles_per_side()) *
                                   grid.tiles_per_side());
  for (const Footprint& footprint : geometry.footprints) {
    for_each_tile(footprint, geometry.kernels->support,
                  [&](int x, int y) { ++loads[grid.tile_of(x, y)]; });
  }
  return loads;
}

}  // namespace

std::vector<std::uint32_t> cheap_tiles(const Geometry& geometry,
                                       std::span<const std::uint32_t> tiles) {
  const std::vector<std::uint32_t> loads = tile_loads(geometry);
  const std::size_t budget = uv::affordable_aw_answers(geometry.kernels->support) / 100;
  std::vector<std::uint32_t> cheap;
  std::ranges::copy_if(tiles, std::back_inserter(cheap),
                       [&](std::uint32_t tile) { return loads[tile] <= budget; });
  return cheap;
}

std::vector<std::uint32_t> tiles_left_unchecked(const Geometry& geometry) {
  const int support = geometry.kernels->support;
  const std::size_t budget = uv::affordable_aw_answers(support);
  if (geometry.beams == nullptr || geometry.footprints.size() <= budget) return {};
  const Grid grid(geometry.grid_side, Precision::f64, GridStorage::tiled);
  const std::vector<std::uint32_t> loads = tile_loads(geometry);
  // Each ring is √2 times as wide as the last.
  std::map<int, std::vector<std::uint32_t>> rings;
  for (std::uint32_t tile = 0; tile < loads.size(); ++tile) {
    if (loads[tile] == 0) continue;
    const Grid::Box box = grid.box_of(tile);
    const int offset = (grid.side() - Grid::tile_side) / 2;
    const double radius =
        std::max<double>(std::hypot(box.x - offset, box.y - offset), Grid::tile_side);
    rings[static_cast<int>(2 * std::log2(radius))].push_back(tile);
  }
  std::vector<std::uint32_t> unchecked;
  for (auto& [ring, tiles] : rings) {
    // A scrambled order, but the lightest first: every ring has one checked, whatever it costs.
    std::ranges::sort(tiles, {}, [](std::uint32_t tile) { return tile * 2'654'435'761U; });
    std::swap(tiles[0], *std::ranges::min_element(tiles, {},
                                                  [&](std::uint32_t tile) { return loads[tile]; }));
    std::size_t spent = 0;
    for (const std::uint32_t tile : tiles) {
      if (spent > 0 && spent + loads[tile] > budget / rings.size()) {
        unchecked.push_back(tile);
      } else {
        spent += loads[tile];
      }
    }
  }
  std::ranges::sort(unchecked);
  return unchecked;
}

Grid expected_grid(const Geometry& geometry, std::span<const Complex> values,
                   std::span<const std::uint32_t> unchecked) {
  Grid grid(geometry.grid_side, Precision::f64, GridStorage::tiled);
  std::vector<std::uint32_t> tiles;
  std::ranges::set_difference(uv::covered_tiles(geometry), unchecked, std::back_inserter(tiles));
  grid.reserve(tiles);
  add_expected(geometry, values, grid);
  return grid;
}

void add_expected(const Geometry& geometry, std::span<const Complex> values, Grid& grid) {
  (geometry.beams == nullptr ? add_w_projection : add_aw_projection)(geometry, values, grid);
}

Check compare_grids(const Grid& actual, const Grid& expected, const Comparison& how) {
  const int side = expected.side();
  const auto is_mirrored = [&](int x, int y) {
    return how.hermitian && uv::mirror_cell(x, side) < side && uv::mirror_cell(y, side) < side;
  };
  const auto value_at = [&](const Grid& grid, Complex factor, int x, int y) {
    const Complex value = factor * grid.value(x, y);
    if (!is_mirrored(x, y)) return value;
    return value +
           std::conj(factor * grid.value(uv::mirror_cell(x, side), uv::mirror_cell(y, side)));
  };
  const auto is_unchecked = [&](int x, int y) {
    return std::ranges::binary_search(how.unchecked, expected.tile_of(x, y));
  };

  const std::vector<std::uint32_t> checked = expected.occupied_tiles();
  std::vector<std::uint32_t> tiles;
  std::ranges::set_union(actual.occupied_tiles(), checked, std::back_inserter(tiles));
  std::vector<Difference> of_tile(tiles.size());
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Grid::Box box = expected.box_of(tiles[index]);
    const bool skips_tile = is_unchecked(box.x, box.y);
    Difference difference;
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (int x = box.x; x < box.x + box.width; ++x) {
        const std::uint64_t place = static_cast<std::uint64_t>(y) * side + x;
        if (skips_tile || (is_mirrored(x, y) &&
                           is_unchecked(uv::mirror_cell(x, side), uv::mirror_cell(y, side)))) {
          difference.take_unchecked(actual.value(x, y), place);
        } else {
          difference.take(value_at(actual, 1, x, y), value_at(expected, how.factor, x, y), place);
        }
      }
    }
    of_tile[index] = difference;
  });
  Difference all;
  for (const Difference& difference : of_tile) all.take(difference);
  Check check{.error = all.relative()};
  if (!how.unchecked.empty()) {
    check.checked_fraction = static_cast<double>(checked.size()) /
                             static_cast<double>(checked.size() + how.unchecked.size());
  }
  if (all.error == 0) return check;
  const auto x = static_cast<int>(all.place % side);
  const auto y = static_cast<int>(all.place / side);
  const Complex got = value_at(actual, 1, x, y);
  const Complex wanted = value_at(expected, how.factor, x, y);
  check.worst = fmt::format("cell x={} y={} holds {:.6g}{:+.6g}i, not {:.6g}{:+.6g}i", x, y,
                            got.real(), got.imag(), wanted.real(), wanted.imag());
  return check;
}

}  // namespace fringe::gridding
