#include "kernels/gridding/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "kernels/gridding/problem.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

// Every thread reads every footprint, so more would only compete for memory.
constexpr std::size_t max_threads = 16;

void add_row(Grid& grid, int x, int y, std::span<const Complex> taps, Complex value) {
  while (!taps.empty()) {
    const auto in_tile = std::min<std::size_t>(taps.size(), Grid::tile_side - x % Grid::tile_side);
    Complex* cell = grid.cell<double>(x, y);
    for (const Complex& tap : taps.first(in_tile)) {
      *cell++ += tap.real() * value + tap.imag() * Complex(value.imag(), -value.real());
    }
    x += static_cast<int>(in_tile);
    taps = taps.subspan(in_tile);
  }
}

struct Difference {
  double largest_expected = 0;
  double error = 0;
  int x = 0;
  int y = 0;

  // A NaN outranks every number, and stays.
  void take(const Difference& other) {
    const double largest = std::max(largest_expected, other.largest_expected);
    if (!std::isnan(error) && !(other.error <= error)) *this = other;
    largest_expected = largest;
  }
};

// Much faster than std::abs(), which is needed only where the square leaves the range of a double.
double magnitude(Complex value) {
  const double square = value.real() * value.real() + value.imag() * value.imag();
  return std::isnormal(square) ? std::sqrt(square) : (value == 0.0 ? 0 : std::abs(value));
}

}  // namespace

Grid expected_grid(const Geometry& geometry, std::span<const Complex> values) {
  Grid grid(geometry.grid_side, Precision::f64, GridStorage::tiled);
  grid.reserve(covered_tiles(geometry));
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
  return grid;
}

Check compare_grids(const Grid& actual, const Grid& expected, Complex factor) {
  std::vector<std::uint32_t> tiles;
  std::ranges::set_union(actual.occupied_tiles(), expected.occupied_tiles(),
                         std::back_inserter(tiles));
  std::vector<Difference> of_tile(tiles.size());
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Grid::Box box = expected.box_of(tiles[index]);
    Difference difference;
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (int x = box.x; x < box.x + box.width; ++x) {
        const Complex wanted = factor * expected.value(x, y);
        difference.take({magnitude(wanted), magnitude(actual.value(x, y) - wanted), x, y});
      }
    }
    of_tile[index] = difference;
  });
  Difference all;
  for (const Difference& difference : of_tile) all.take(difference);
  if (all.error == 0) return {};
  const Complex got = actual.value(all.x, all.y);
  const Complex wanted = factor * expected.value(all.x, all.y);
  return {.error = all.error / all.largest_expected,
          .worst = fmt::format("cell x={} y={} holds {:.6g}{:+.6g}i, not {:.6g}{:+.6g}i", all.x,
                               all.y, got.real(), got.imag(), wanted.real(), wanted.imag())};
}

}  // namespace fringe::gridding
