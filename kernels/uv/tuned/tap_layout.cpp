#include "kernels/uv/tuned/tap_layout.hpp"

#include <algorithm>
#include <limits>

#include "fringe/error.hpp"

namespace fringe::uv {
namespace {

constexpr std::uint32_t divide_up(std::uint32_t count, std::uint32_t size) {
  return (count + size - 1) / size;
}

// As few slices as the registers allow, and of nearly equal size.
std::vector<Slice> cut_into_slices(std::uint32_t rows, std::uint32_t support, std::uint32_t vectors,
                                   const LoopTraits& loops) {
  // Supports such as 9 and 17 would otherwise spend a whole vector of each row on a single tap.
  const bool has_edge =
      loops.sliding_window && loops.writes_cells && support > 1 && support % loops.lanes == 1;
  const std::uint32_t columns = divide_up(support, loops.lanes) - (has_edge ? 1 : 0);
  if (has_edge) vectors = std::min<std::uint32_t>(vectors, loops.max_vectors - 2);
  const std::uint32_t most_rows = has_edge ? loops.lanes : rows;
  const auto down_for = [&](std::uint32_t across) {
    return divide_up(rows, std::clamp(vectors / divide_up(columns, across), 1U, most_rows));
  };
  // The cache lines that a typical strip moves, and what its entries lose to each slice.
  const auto cost = [&](std::uint32_t across) {
    return (rows + 4 * down_for(across)) * (columns + across) + 6 * across * down_for(across);
  };
  std::uint32_t across = divide_up(columns, loops.max_columns);
  for (std::uint32_t other = across + 1; loops.sliding_window && other <= columns; ++other) {
    if (cost(other) < cost(across)) across = other;
  }
  const std::uint32_t down = loops.sliding_window || across == 1 ? down_for(across) : rows;
  std::vector<Slice> slices;
  for (std::uint32_t j = 0; j < down; ++j) {
    for (std::uint32_t i = 0; i < across; ++i) {
      const std::uint32_t row = rows * j / down;
      const std::uint32_t column = columns * i / across;
      slices.push_back({row, rows * (j + 1) / down - row, column,
                        columns * (i + 1) / across - column, has_edge && i + 1 == across});
    }
  }
  return slices;
}

std::uint32_t checked(std::size_t reals) {
  if (reals > std::numeric_limits<std::uint32_t>::max() / 2)
    throw InputError("a padded w-plane is beyond the limit of 2^31 numbers");
  return static_cast<std::uint32_t>(reals);
}

void order_by_slice(TapLayout& layout, std::uint32_t lanes) {
  layout.imaginary = lanes;
  for (const Slice& slice : layout.slices)
    layout.kernel_stride = std::max(
        layout.kernel_stride, 2 * lanes * (slice.rows * slice.columns + (slice.has_edge ? 1 : 0)));
  const std::uint32_t slice_stride = layout.kernels_per_plane * layout.kernel_stride;
  layout.plane_stride = checked(layout.slices.size() * slice_stride);
  std::uint32_t start = 0;
  for (Slice& slice : layout.slices) {
    slice.taps = slice.fetch_from = std::exchange(start, start + slice_stride);
    slice.fetch_count = slice_stride;
    const std::uint32_t left = slice.column * lanes;
    for (std::uint32_t j = 0; j < slice.rows; ++j) {
      if (slice.has_edge)
        layout.places[(slice.row + j + 1) * layout.support - 1] =
            slice.taps + slice.rows * slice.columns * 2 * lanes + j;
      for (std::uint32_t i = 0; i < std::min(slice.columns * lanes, layout.support - left); ++i) {
        layout.places[(slice.row + j) * layout.support + left + i] =
            slice.taps + (j * slice.columns + i / lanes) * 2 * lanes + i % lanes;
      }
    }
  }
}

void order_by_row(TapLayout& layout, std::uint32_t lanes) {
  // Whole cache lines of zeros, which keep the rows from starting in the same cache set.
  constexpr std::uint32_t gap = 16;
  layout.imaginary = layout.width;
  layout.kernel_stride = 2 * layout.width;
  layout.row_stride = divide_up(layout.kernels_per_plane * layout.kernel_stride + gap, gap) * gap;
  layout.lead = (layout.block_height - 1) * layout.row_stride + gap;
  layout.plane_stride = checked(std::size_t{layout.rows} * layout.row_stride);
  for (Slice& slice : layout.slices) {
    slice.taps = slice.row * layout.row_stride + slice.column * lanes;
    // The slices of one row each fetch a share of it.
    slice.fetch_from =
        slice.row * layout.row_stride + slice.column * lanes * 2 * layout.kernels_per_plane;
    slice.fetch_count = slice.rows * slice.columns * lanes * 2 * layout.kernels_per_plane;
  }
  for (std::uint32_t tap = 0; tap < layout.places.size(); ++tap)
    layout.places[tap] = tap / layout.support * layout.row_stride + tap % layout.support;
}

}  // namespace

TapLayout::TapLayout(const KernelTable& kernels, const LoopTraits& loops, int vectors,
                     int wanted_width, int wanted_height)
    : support(kernels.support),
      kernels_per_plane(kernels.kernels_per_plane()),
      width(divide_up(support, loops.lanes) * loops.lanes),
      block_width(width > support && !loops.sliding_window ? wanted_width : 1),
      block_height(loops.sliding_window ? 1 : wanted_height),
      rows(support + block_height - 1),
      slices(cut_into_slices(rows, support, vectors, loops)),
      places(kernels.taps_per_kernel()) {
  (loops.sliding_window ? order_by_slice : order_by_row)(*this, loops.lanes);
}

}  // namespace fringe::uv
