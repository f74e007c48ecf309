#include "kernels/uv/cuda/orders.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace fringe::uv::cuda {
namespace {

struct Key {
  std::uint64_t major;
  std::uint64_t minor;  // The visibility is in its lower half.
  bool operator<(const Key& other) const {
    return major != other.major ? major < other.major : minor < other.minor;
  }
};

// Ties keep the order of the file.
std::vector<std::uint32_t> sorted(
    std::size_t count,
    const std::function<std::pair<std::uint64_t, std::uint32_t>(std::size_t)>& key_of) {
  require_memory(static_cast<double>(count) * 2 * sizeof(Key), "sorting for the GPU");
  Buffer<Key> keys(count);
  const std::size_t parts = team_size();
  const auto start = [&](std::size_t part) { return count * std::min(part, parts) / parts; };
  parallel_for(parts, [&](std::size_t part) {
    for (std::size_t n = start(part); n < start(part + 1); ++n) {
      const auto [major, minor] = key_of(n);
      keys[n] = {major, std::uint64_t{minor} << 32 | n};
    }
    std::sort(keys.begin() + start(part), keys.begin() + start(part + 1));
  });
  for (std::size_t width = 1; width < parts; width *= 2) {
    parallel_for((parts + 2 * width - 1) / (2 * width), [&](std::size_t pair) {
      const auto at = [&](std::size_t half) {
        return keys.begin() + start((2 * pair + half) * width);
      };
      std::inplace_merge(at(0), at(1), at(2));
    });
  }
  std::vector<std::uint32_t> order(count);
  for (std::size_t n = 0; n < count; ++n) order[n] = static_cast<std::uint32_t>(keys[n].minor);
  return order;
}

// Any x and y of a grid.
std::uint64_t pack(std::uint64_t above, std::uint64_t x, std::uint64_t y) {
  static_assert(Grid::max_side <= 1 << 17);
  return above << 34 | x << 17 | y;
}

}  // namespace

TileOrder order_by_tile(const Geometry& geometry, std::size_t task_size) {
  const auto tile_of = [&](std::size_t n) {
    return pack(0, geometry.footprints[n].x / tile_side, geometry.footprints[n].y / tile_side);
  };
  TileOrder made{sorted(geometry.footprints.size(), [&](std::size_t n) {
    return std::pair(tile_of(n), geometry.footprints[n].kernel);
  })};
  for (std::uint32_t n = 0; n < made.order.size(); ++n) {
    if (n == 0 || n - made.tasks.back().begin == task_size ||
        tile_of(made.order[n]) != tile_of(made.order[n - 1]))
      made.tasks.push_back({n, n});
    ++made.tasks.back().end;
  }
  return made;
}

GroupOrder order_by_group(const Geometry& geometry) {
  const auto beams_of = [&](std::size_t n) -> std::uint64_t {
    if (geometry.beams == nullptr) return 0;
    return std::uint64_t{geometry.beam_pairs[n].first} << 32 | geometry.beam_pairs[n].second;
  };
  const auto corner_of = [&](std::size_t n) {
    return pack(0, geometry.footprints[n].x, geometry.footprints[n].y);
  };
  // Corners that differ only in the bits cut off here make more groups, never wrong ones.
  GroupOrder made{sorted(geometry.footprints.size(), [&](std::size_t n) {
    return std::pair(beams_of(n), static_cast<std::uint32_t>(corner_of(n)));
  })};
  // A block works through a group alone.
  constexpr std::uint32_t largest = 256;
  for (std::uint32_t n = 0; n < made.order.size(); ++n) {
    if (n == 0 || n - made.starts.back() == largest ||
        corner_of(made.order[n]) != corner_of(made.order[n - 1]) ||
        beams_of(made.order[n]) != beams_of(made.order[n - 1]))
      made.starts.push_back(n);
  }
  made.starts.push_back(made.order.size());
  return made;
}

ColumnOrder order_by_column(const Geometry& geometry, int patch, std::uint32_t slice_kernels,
                            std::size_t task_size) {
  ColumnOrder made{sorted(geometry.footprints.size(), [&](std::size_t n) {
    const Footprint& at = geometry.footprints[n];
    return std::pair(pack(at.kernel / slice_kernels, at.x, at.y), at.kernel);
  })};
  made.entries.reserve(made.order.size());
  Footprint last{-1, -1, 0};
  for (std::uint32_t n = 0; n < made.order.size(); ++n) {
    const Footprint at = geometry.footprints[made.order[n]];
    if (at.x == last.x && at.y == last.y && at.kernel == last.kernel &&
        made.entries.back().code >> 24 < Entry::max_count) {
      made.entries.back().code += 1 << 24;
      continue;
    }
    const std::uint32_t first_kernel = at.kernel / slice_kernels * slice_kernels;
    const auto index = static_cast<std::uint32_t>(made.entries.size());
    if (n == 0 || first_kernel != made.tasks.back().first_kernel ||
        index - made.tasks.back().begin == task_size)
      made.tasks.push_back({index, index, first_kernel});
    ++made.tasks.back().end;
    // A slide moves every register for each row, so a long one costs more than a jump.
    const bool is_near = at.x == last.x && at.y >= last.y && at.y - last.y <= patch / 2;
    const std::uint32_t rows = is_near ? at.y - last.y : Entry::jump;
    made.entries.push_back({n, 1 << 24 | rows << 16 | (at.kernel - first_kernel), {at.x, at.y}});
    last = at;
  }
  std::ranges::stable_sort(made.tasks, std::greater(),
                           [](const Task& task) { return task.end - task.begin; });
  return made;
}

}  // namespace fringe::uv::cuda
