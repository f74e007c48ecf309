// The orders in which the CUDA kernels take visibilities. They are worked out on the host.
#pragma once

#include <vector>

#include "fringe/geometry.hpp"
#include "kernels/uv/cuda/batch.hpp"

namespace fringe::uv::cuda {

struct TileOrder {
  std::vector<std::uint32_t> order;
  std::vector<Task> tasks;
};
TileOrder order_by_tile(const Geometry& geometry, std::size_t task_size);

struct GroupOrder {
  std::vector<std::uint32_t> order;
  std::vector<std::uint32_t> starts;
};
GroupOrder order_by_group(const Geometry& geometry);

struct ColumnOrder {
  std::vector<std::uint32_t> order;
  std::vector<Entry> entries;
  std::vector<Task> tasks;  // Largest first.
};
ColumnOrder order_by_column(const Geometry& geometry, int patch, std::uint32_t slice_kernels,
                            std::size_t task_size);

}  // namespace fringe::uv::cuda
