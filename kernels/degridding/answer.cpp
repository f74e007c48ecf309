#include "kernels/degridding/answer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/common/difference.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/plain_kernels.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::degridding {
namespace {

Grid noise_under(const Geometry& geometry) {
  Grid grid(geometry.grid_side, Precision::f64, GridStorage::tiled);
  const std::vector<std::uint32_t> tiles = uv::covered_tiles(geometry);
  grid.reserve(tiles);
  parallel_for(tiles.size(), [&](std::size_t index) {
    Random random(tiles[index]);
    const Grid::Box box = grid.box_of(tiles[index]);
    for (int y = box.y; y < box.y + box.height; ++y) {
      for (Complex& cell : std::span(grid.cell<double>(box.x, y), box.width)) {
        cell = {2 * random.uniform() - 1, 2 * random.uniform() - 1};
      }
    }
  });
  return grid;
}

Complex plain_sum(const Grid& grid, const Footprint& footprint, int support, const Complex* tap) {
  Complex sum = 0;
  for (int y = footprint.y; y < footprint.y + support; ++y) {
    for (int x = footprint.x; x < footprint.x + support;) {
      const int end = std::min(footprint.x + support, (x / Grid::tile_side + 1) * Grid::tile_side);
      for (const Complex* cell = grid.cell<double>(x, y); x < end; ++x, ++cell, ++tap) {
        sum += tap->real() * *cell + tap->imag() * Complex(-cell->imag(), cell->real());
      }
    }
  }
  return sum;
}

// Calls visit(n, whether its answer is known) for a range of the case's visibilities.
template <class Visit>
void for_each_value(const uv::Case& known, std::size_t begin, std::size_t end, const Visit& visit) {
  auto unchecked = std::ranges::lower_bound(known.unchecked, begin);
  for (std::size_t n = begin; n < end; ++n) {
    const bool is_checked = unchecked == known.unchecked.end() || *unchecked != n;
    if (!is_checked) ++unchecked;
    visit(n, is_checked);
  }
}

}  // namespace

uv::Case make_case(uv::Problem problem) {
  Grid grid = noise_under(problem.geometry());
  uv::Case made{std::move(problem), std::move(grid), {}};
  const Geometry geometry = made.problem.geometry();
  const int support = geometry.kernels->support;
  const std::size_t count = geometry.footprints.size();
  if (geometry.beams != nullptr) {
    const double share =
        static_cast<double>(uv::affordable_aw_answers(support)) / static_cast<double>(count);
    Random random(count);
    for (std::uint32_t n = 0; n < count; ++n) {
      if (random.uniform() >= share) made.unchecked.push_back(n);
    }
  }
  parallel_ranges(count, 16 * team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
    uv::PlainKernels kernels(geometry);
    for_each_value(made, begin, end, [&](std::size_t n, bool is_checked) {
      if (is_checked)
        made.problem.values[n] =
            plain_sum(made.grid, geometry.footprints[n], support, kernels.of(n).data());
    });
  });
  return made;
}

void set_expected(const Geometry& geometry, const Grid& grid, std::span<Complex> values) {
  parallel_ranges(values.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
    uv::PlainKernels kernels(geometry);
    for (; n < end; ++n)
      values[n] =
          plain_sum(grid, geometry.footprints[n], geometry.kernels->support, kernels.of(n).data());
  });
}

void widen_sample(uv::Case& known, Random& random) {
  const Geometry geometry = known.problem.geometry();
  const int support = geometry.kernels->support;
  uv::PlainKernels kernels(geometry);
  std::vector<std::uint32_t> drawn(
      std::min<std::size_t>(uv::affordable_aw_answers(support) / 1000 + 1, 1000));
  for (std::uint32_t& n : drawn) {
    n = known.unchecked[random.below(known.unchecked.size())];
    known.problem.values[n] =
        plain_sum(known.grid, geometry.footprints[n], support, kernels.of(n).data());
  }
  std::ranges::sort(drawn);
  std::erase_if(known.unchecked,
                [&](std::uint32_t n) { return std::ranges::binary_search(drawn, n); });
}

Check compare_values(std::span<const Complex> actual, const uv::Case& expected, Complex factor) {
  const auto wanted = [&](std::size_t n) {
    const Complex value = expected.problem.values[n];
    return factor.real() * value + factor.imag() * Complex(-value.imag(), value.real());
  };
  std::vector<Difference> of_part(team_size());
  parallel_ranges(actual.size(), of_part.size(),
                  [&](std::size_t part, std::size_t begin, std::size_t end) {
                    Difference difference;
                    for_each_value(expected, begin, end, [&](std::size_t n, bool is_checked) {
                      if (is_checked) {
                        difference.take(actual[n], wanted(n), n);
                      } else {
                        difference.take_unchecked(actual[n], n);
                      }
                    });
                    of_part[part] = difference;
                  });
  Difference all;
  for (const Difference& difference : of_part) all.take(difference);
  const Complex got = actual[all.place];
  return {.error = all.relative(),
          .checked_fraction = 1 - static_cast<double>(expected.unchecked.size()) /
                                      static_cast<double>(actual.size()),
          .worst = fmt::format("visibility {} is {:.6g}{:+.6g}i, not {:.6g}{:+.6g}i", all.place,
                               got.real(), got.imag(), wanted(all.place).real(),
                               wanted(all.place).imag())};
}

}  // namespace fringe::degridding
