#include <gtest/gtest.h>
#include <omp.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <numbers>

#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/image_transform.hpp"
#include "support/random.hpp"

namespace fringe::fft {
namespace {

struct Cell {
  int x;
  int y;
  Complex value;
};

int any_from(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

// Half of the coordinates are at an edge or the centre, where mirror images are special.
std::vector<Cell> any_cells(int side) {
  const auto coordinate = [&] {
    return any_from(0, 1) == 0 ? any_from(0, side - 1) : *rc::gen::element(0, side / 2, side - 1);
  };
  Random random(any_from(0, 1000));
  std::vector<Cell> cells(any_from(0, 6));
  for (Cell& cell : cells) cell = {coordinate(), coordinate(), {random.normal(), random.normal()}};
  return cells;
}

Grid grid_of(int side, const std::vector<Cell>& cells) {
  Grid grid(side, Precision::f64, any_from(0, 1) == 0 ? GridStorage::dense : GridStorage::tiled);
  for (const Cell& cell : cells) {
    grid.reserve(std::vector{grid.tile_of(cell.x, cell.y)});
    *grid.cell<double>(cell.x, cell.y) += cell.value;
  }
  return grid;
}

// Row by row, and without the factor 1 / side².
std::vector<double> direct_image(int side, const std::vector<Cell>& cells) {
  const int centre = side / 2;
  std::vector<double> image;
  for (int y = -centre; y < side - centre; ++y) {
    for (int x = -centre; x < side - centre; ++x) {
      double sum = 0;
      for (const Cell& cell : cells) {
        const int steps = (x * (cell.x - centre) + y * (cell.y - centre)) % side;
        sum += (cell.value * std::polar(1.0, 2 * std::numbers::pi * steps / side)).real();
      }
      image.push_back(sum);
    }
  }
  return image;
}

RC_GTEST_PROP(Transforms, EqualTheDirectSum, ()) {
  const int side = any_from(0, 2) == 0 ? *rc::gen::element(1, 2, 3, 32, 33, 64) : any_from(1, 140);
  const std::vector<Cell> cells = any_cells(side);
  const Grid grid = grid_of(side, cells);
  const std::vector<double> expected = direct_image(side, cells);
  const int team = omp_get_max_threads();
  omp_set_num_threads(any_from(1, 3));
  int wrong = 0;
  for (const auto transform : {pruned_transform, dense_transform}) {
    std::vector<double> image(expected.size(), NAN);
    transform(grid, [&](int first_row, std::span<const double> pixels) {
      std::ranges::copy(pixels, image.begin() + std::ptrdiff_t{first_row} * side);
    });
    for (std::size_t i = 0; i < image.size(); ++i) {
      wrong += std::abs(image[i] * side * side - expected[i]) < 1e-12 ? 0 : 1;
    }
  }
  omp_set_num_threads(team);
  RC_ASSERT(wrong == 0);
}

RC_GTEST_PROP(Hermitian, AddsEachMirrorImageThatLiesOnTheGrid, ()) {
  const int side = any_from(1, 140);
  std::vector<Cell> cells = any_cells(side);
  const Grid actual = made_hermitian(grid_of(side, cells));
  for (const Cell& cell : std::vector(cells)) {
    if (side % 2 == 0 && (cell.x == 0 || cell.y == 0)) continue;
    cells.push_back({side / 2 * 2 - cell.x, side / 2 * 2 - cell.y, std::conj(cell.value)});
  }
  const Grid expected = grid_of(side, cells);
  int wrong = 0;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      wrong += std::abs(actual.value(x, y) - expected.value(x, y)) < 1e-14 ? 0 : 1;
    }
  }
  RC_ASSERT(wrong == 0);
}

}  // namespace
}  // namespace fringe::fft
