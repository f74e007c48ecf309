#include "kernels/uv/aw/schedule.hpp"

#include <algorithm>

#include "kernels/uv/aw/grouping.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

using Indices = std::span<const std::uint32_t>;

// The place of a cell along a Z-order curve. REQUIRES: x, y < 65536.
std::uint32_t z_order(std::uint32_t x, std::uint32_t y) {
  std::uint64_t bits = std::uint64_t{y} << 32 | x;
  bits = (bits | bits << 8) & 0x00FF'00FF'00FF'00FF;
  bits = (bits | bits << 4) & 0x0F0F'0F0F'0F0F'0F0F;
  bits = (bits | bits << 2) & 0x3333'3333'3333'3333;
  bits = (bits | bits << 1) & 0x5555'5555'5555'5555;
  return static_cast<std::uint32_t>(bits | bits >> 31);
}

class TaskBuilder {
 public:
  // REQUIRES: `members` is not empty, and lies in one tile.
  TaskBuilder(const Geometry& geometry, Indices members) : geometry_(geometry), members_(members) {
    task_.corners = Corners::of(footprint(0));
    for (std::size_t n = 0; n < members.size(); ++n)
      task_.corners = task_.corners.with(footprint(n));
    task_.entries.reserve(members.size());
  }

  AwTask build(std::size_t products) {
    const Groups groups = group_by_pair();
    // By w-plane and then by place, so that a batch reuses w-kernels and shares cells.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> order(groups.size());
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      const Footprint& first = footprint(groups[group][0]);
      const std::uint64_t plane = first.kernel / geometry_.kernels->kernels_per_plane();
      order[group] = {
          plane << 32 | z_order(first.x - task_.corners.left, first.y - task_.corners.top), group};
    }
    std::ranges::sort(order);
    for (const auto& [place, group] : order) {
      for (Indices rest = groups[group]; !rest.empty();) {
        const std::size_t count = std::min(rest.size(), AwTask::max_batch_entries);
        if (pairs_ == products || keys_.size() + count > AwTask::max_batch_entries) close_batch();
        add_pair(rest.first(count));
        rest = rest.subspan(count);
      }
    }
    close_batch();
    task_.cells.shrink_to_fit();
    task_.convolutions.shrink_to_fit();
    task_.pairs.shrink_to_fit();
    return std::move(task_);
  }

 private:
  // A sort key holds, from the top: the cell's y and x, the product, and the member.
  static constexpr int product_shift = 32;
  static constexpr int x_shift = 44;
  static constexpr int y_shift = 54;

  const Footprint& footprint(std::size_t member) const {
    return geometry_.footprints[members_[member]];
  }
  BeamPair pair(std::size_t member) const {
    return geometry_.beams == nullptr ? BeamPair{} : geometry_.beam_pairs[members_[member]];
  }

  Groups group_by_pair() const {
    KeyNumbers numbers(members_.size());
    std::vector<std::uint32_t> group_of(members_.size());
    std::uint32_t last = 0;
    for (std::size_t n = 0; n < members_.size(); ++n) {
      group_of[n] = n > 0 && pair(n) == pair(n - 1) ? group_of[n - 1] : numbers.of(key_of(pair(n)));
      last = std::max(last, group_of[n]);
    }
    return {members_.size(), last + 1, [&](std::uint32_t n) { return group_of[n]; }};
  }

  void add_pair(Indices group) {
    for (const std::uint32_t member : group) {
      const std::uint64_t x = footprint(member).x - task_.corners.left;
      const std::uint64_t y = footprint(member).y - task_.corners.top;
      keys_.push_back(y << y_shift | x << x_shift | pairs_ << product_shift | member);
    }
    ++pairs_;
  }

  void close_batch() {
    std::ranges::sort(keys_);
    AwTask::Batch batch{static_cast<std::uint32_t>(pairs_), 0, 0,
                        static_cast<std::uint32_t>(keys_.size())};
    std::uint64_t previous = ~keys_[0];
    const std::size_t first_pair = task_.pairs.size();
    std::vector<int> numbers(pairs_, -1);
    for (const std::uint64_t key : keys_) {
      const auto member = static_cast<std::uint32_t>(key);
      if ((key ^ previous) >> x_shift != 0) {
        task_.cells.push_back({static_cast<std::uint16_t>((key >> x_shift) % AwTask::max_tile),
                               static_cast<std::uint16_t>(key >> y_shift), 0});
        ++batch.cells;
      }
      if ((key ^ previous) >> product_shift != 0) {
        int& number = numbers[(key >> product_shift) % AwTask::max_products];
        if (number < 0) {
          number = static_cast<int>(task_.pairs.size() - first_pair);
          task_.pairs.push_back(pair(member));
        }
        task_.convolutions.push_back({static_cast<std::uint16_t>(number), 0});
        ++task_.cells.back().convolutions;
        ++batch.convolutions;
      }
      ++task_.convolutions.back().entries;
      task_.entries.push_back({members_[member], footprint(member).kernel});
      previous = key;
    }
    task_.batches.push_back(batch);
    keys_.clear();
    pairs_ = 0;
  }

  const Geometry& geometry_;
  Indices members_;
  AwTask task_{};
  std::vector<std::uint64_t> keys_;  // Of the open batch.
  std::uint64_t pairs_ = 0;
};

}  // namespace

std::vector<AwTask> make_aw_schedule(const Geometry& geometry, const AwScheduleOptions& options) {
  const std::size_t count = geometry.footprints.size();
  constexpr double most_bytes_each = sizeof(std::uint32_t) + sizeof(BeamPair) +
                                     sizeof(AwTask::Cell) + sizeof(AwTask::Convolution) +
                                     sizeof(AwTask::Entry);
  require_memory(static_cast<double>(count) * most_bytes_each, "the order of the convolutions");
  const int shift = std::countr_zero(static_cast<unsigned>(options.tile));
  const std::size_t per_side = (geometry.grid_side >> shift) + 1;
  const Groups tiles(count, per_side * per_side, [&](std::uint32_t n) {
    return (geometry.footprints[n].y >> shift) * per_side + (geometry.footprints[n].x >> shift);
  });
  // The tiles of the array's dense core are cut up, so that every thread has work to the end.
  const std::size_t limit = std::clamp<std::size_t>(
      options.threads == 1 ? count : count / (16 * options.threads), 64, std::size_t{1} << 18);
  std::vector<Indices> shares;
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    const Indices members = tiles[tile];
    for (std::size_t first = 0; first < members.size(); first += limit)
      shares.push_back(members.subspan(first, std::min(limit, members.size() - first)));
  }
  std::ranges::stable_sort(shares, std::greater{}, [](Indices share) { return share.size(); });
  std::vector<AwTask> tasks(shares.size());
  parallel_for(shares.size(), [&](std::size_t index) {
    tasks[index] = TaskBuilder(geometry, shares[index]).build(options.products);
  });
  return tasks;
}

}  // namespace fringe::uv
