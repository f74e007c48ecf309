#include "kernels/gridding/tuned/plan.hpp"

#include <algorithm>
#include <optional>

#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

constexpr int block_bits =
    4;  // Chunks are made of whole blocks of 16 × 16 cells where they can be.

// A visibility within its bucket.
struct Item {
  std::uint32_t index;
  std::uint16_t x;  // In the tile.
  std::uint16_t y;
  std::uint32_t kernel;  // In the plane.
};

struct Range {
  std::size_t first;
  std::size_t count;
};

// A chunk while its arrays may still move.
struct Draft {
  std::size_t storage;
  Grid::Box box;
  Range lines, groups, run_cells, entry_taps;
};

template <class T>
Range extend(Buffer<T>& buffer, std::size_t count) {
  buffer.resize(buffer.size() + count);
  return {buffer.size() - count, count};
}

// Turns counts into the positions where each kind starts.
template <class Counts>
void to_starts(Counts& counts) {
  std::uint32_t total = 0;
  for (std::uint32_t& count : counts) total += std::exchange(count, total);
}

// One thread's scratch space. Every step is a counting sort, so the time is linear.
class Planner {
 public:
  Planner(const Geometry& geometry, int tile_side, const Plan::Options& options,
          Plan::Storage& storage)
      : geometry_(geometry),
        options_(options),
        storage_(storage),
        tile_side_(tile_side),
        run_of_cell_(static_cast<std::size_t>(tile_side) * tile_side),
        last_use_(geometry.kernels->kernels_per_plane() * options.taps.block_width *
                  options.taps.block_height) {
    for (int x = 0; x < tile_side; ++x) {
      right_.push_back(x % options.taps.block_width);
      down_.push_back(x % options.taps.block_height);
      // Interleaving the bits of x and y orders blocks along a Z curve, which keeps chunks compact.
      std::uint32_t spread = 0;
      for (int bit = 0; (x >> (block_bits + bit)) != 0; ++bit) {
        spread |= (x >> (block_bits + bit) & 1U) << (2 * bit);
      }
      spread_.push_back(spread);
    }
  }

  std::vector<Draft> plan(const Bucket& bucket) {
    const std::vector<std::uint32_t> ends = cut(bucket);
    std::vector<Draft> drafts;
    std::size_t first = 0;
    for (const std::size_t end : ends) {
      // One block can exceed a chunk; it is then cut into equal parts in the order of the file.
      const std::size_t parts = (end - first + Plan::max_chunk_size - 1) / Plan::max_chunk_size;
      for (std::size_t part = parts; part > 0; --part) {
        const std::size_t count = (end - first) / part;
        drafts.push_back(plan_chunk(items_.span().subspan(first, count)));
        first += count;
      }
    }
    return drafts;
  }

 private:
  template <class Visit>
  void for_each_item(const Bucket& bucket, const Visit& visit) const {
    const auto base =
        static_cast<std::uint32_t>(bucket.plane * geometry_.kernels->kernels_per_plane());
    const Footprint* footprints = geometry_.footprints.data();
    for (std::size_t s = 0; s < bucket.stretches.size(); ++s) {
      const Stretch& stretch = bucket.stretches[s];
      const Stretch& ahead = bucket.stretches[std::min(s + 8, bucket.stretches.size() - 1)];
      __builtin_prefetch(footprints + ahead.first);
      __builtin_prefetch(footprints + ahead.first + ahead.count / 2);
      __builtin_prefetch(footprints + ahead.first + ahead.count - 1);
      for (std::uint32_t n = stretch.first; n < stretch.first + stretch.count; ++n) {
        const Footprint& f = footprints[n];
        visit(Item{n, static_cast<std::uint16_t>(f.x - bucket.x),
                   static_cast<std::uint16_t>(f.y - bucket.y), f.kernel - base});
      }
    }
  }

  // Fills items_ chunk by chunk, each in the order of the file, and returns where each chunk ends.
  std::vector<std::uint32_t> cut(const Bucket& bucket) {
    std::uint32_t total = 0;
    for (const Stretch& stretch : bucket.stretches) total += stretch.count;
    items_.resize(total);
    const auto size = static_cast<std::uint32_t>(options_.chunk_size);
    if (total <= size) {
      Item* next = items_.data();
      for_each_item(bucket, [&](const Item& item) { *next++ = item; });
      return {total};
    }
    const auto block_of = [&](const Item& item) { return spread_[item.x] + 2 * spread_[item.y]; };
    std::vector<std::uint32_t> blocks(3 * spread_.back() + 1);
    for_each_item(bucket, [&](const Item& item) { ++blocks[block_of(item)]; });
    const std::uint32_t target = total / ((total + size - 1) / size);
    std::vector<std::uint32_t> next(1);
    for (std::uint32_t& block : blocks) {
      if (block > 0 && next.back() > 0 && next.back() + block / 2 > target) next.push_back(0);
      next.back() += block;
      block = static_cast<std::uint32_t>(next.size() - 1);
    }
    to_starts(next);
    for_each_item(bucket, [&](const Item& item) { items_[next[blocks[block_of(item)]]++] = item; });
    return next;
  }

  Draft plan_chunk(std::span<const Item> items) {
    Draft draft{};
    draft.box = find_runs(items);
    find_entries(items);
    order_runs(draft);
    list_lines(items, draft);
    return draft;
  }

  // Gives each item its run, and lists the items run by run. Returns the box round their
  // footprints.
  Grid::Box find_runs(std::span<const Item> items) {
    runs_.resize(items.size() + 1);
    run_of_item_.resize(items.size());
    std::uint32_t runs = 0;
    runs_[0] = {};
    int left = tile_side_, top = tile_side_, right = 0, bottom = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[i];
      const auto x = static_cast<std::uint16_t>(item.x - right_[item.x]);
      const auto y = static_cast<std::uint16_t>(item.y - down_[item.y]);
      std::uint16_t& slot = run_of_cell_[y * tile_side_ + x];
      // Written without a branch, which could not be predicted. Slots count from 1.
      const bool is_new = slot == 0;
      runs_[runs] = {x, y, 0, 0, 0};
      runs += is_new ? 1 : 0;
      slot = is_new ? runs : slot;
      run_of_item_[i] = slot - 1;
      ++runs_[slot - 1].items;
      left = std::min<int>(left, item.x);
      right = std::max<int>(right, item.x);
      top = std::min<int>(top, item.y);
      bottom = std::max<int>(bottom, item.y);
    }
    runs_.resize(runs);
    std::uint16_t total = 0;
    for (Run& run : runs_) {
      run_of_cell_[run.y * tile_side_ + run.x] = 0;
      total += std::exchange(run.items, total);
    }
    by_run_.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      by_run_[runs_[run_of_item_[i]].items++] = static_cast<std::uint16_t>(i);
    }
    const int support = geometry_.kernels->support;
    return {left, top, right - left + support, bottom - top + support};
  }

  // Gives each item its entry within its run. Items with the same cell and kernel share one.
  void find_entries(std::span<const Item> items) {
    entry_of_item_.resize(items.size());
    for (const std::uint16_t i : by_run_) {
      const Item& item = items[i];
      const std::uint64_t stamp = stamps_ + run_of_item_[i];
      Run& run = runs_[run_of_item_[i]];
      Use& use = last_use_[(item.kernel * options_.taps.block_height + down_[item.y]) *
                               options_.taps.block_width +
                           right_[item.x]];
      const bool is_new = use.stamp != stamp;
      use = {stamp, is_new ? run.entries : use.entry};
      run.entries += is_new ? 1 : 0;
      entry_of_item_[i] = use.entry;
    }
    stamps_ += runs_.size();
  }

  // Places the runs in order of length.
  void order_runs(Draft& draft) {
    std::uint32_t longest = 0;
    for (const Run& run : runs_) longest = std::max<std::uint32_t>(longest, run.entries);
    next_run_.assign(longest + 1, 0);
    next_entry_.resize(longest + 1);
    for (const Run& run : runs_) ++next_run_[run.entries];
    draft.groups.first = storage_.groups.size();
    std::uint32_t entries = 0;
    for (std::uint32_t length = 1; length <= longest; ++length) {
      if (next_run_[length] == 0) continue;
      const std::size_t group = extend(storage_.groups, 1).first;
      storage_.groups[group] = {length, next_run_[length]};
      ++draft.groups.count;
      next_entry_[length] = entries;
      entries += length * next_run_[length];
    }
    to_starts(next_run_);
    draft.run_cells = extend(storage_.run_cells, runs_.size());
    draft.entry_taps = extend(storage_.entry_taps, entries);
    for (Run& run : runs_) {
      storage_.run_cells[draft.run_cells.first + next_run_[run.entries]++] =
          static_cast<std::uint32_t>(run.y * options_.row_pitch + run.x);
      run.first_entry = static_cast<std::uint16_t>(next_entry_[run.entries]);
      next_entry_[run.entries] += run.entries;
    }
  }

  void list_lines(std::span<const Item> items, Draft& draft) {
    constexpr std::uint32_t width = GatherLine::width;
    // The last line of the input is moved back so that it reads nothing past the end.
    const std::size_t size = std::max<std::size_t>(geometry_.footprints.size(), width);
    const auto last_first = static_cast<std::uint32_t>(size - width);
    draft.lines = extend(storage_.lines, items.size());
    GatherLine* lines = &storage_.lines[draft.lines.first];
    std::uint32_t* taps = &storage_.entry_taps[draft.entry_taps.first];
    // Successive lines use different spare entries, so that their additions need not wait in turn.
    for (std::size_t line = 0; line < items.size(); ++line) {
      for (std::size_t k = 0; k < width; ++k) {
        lines[line].entry[k] = static_cast<std::uint16_t>(draft.entry_taps.count +
                                                          (line * width + k) % Plan::spare_entries);
      }
    }
    std::size_t count = 0;
    std::uint32_t previous = ~0U;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[i];
      const auto entry =
          static_cast<std::uint16_t>(runs_[run_of_item_[i]].first_entry + entry_of_item_[i]);
      taps[entry] = options_.taps.offset(item.kernel, right_[item.x], down_[item.y]);
      const std::uint32_t first = std::min(item.index / width * width, last_first);
      count += first != previous ? 1 : 0;
      previous = first;
      lines[count - 1].first = first;
      lines[count - 1].entry[item.index - first] = entry;
    }
    draft.lines.count = count;
    storage_.lines.resize(draft.lines.first + count);
  }

  struct Run {
    std::uint16_t x, y;
    std::uint16_t items;
    std::uint16_t entries;
    std::uint16_t first_entry;
  };
  // Which run last used a kernel at some shift, and as which of its entries.
  struct Use {
    std::uint64_t stamp;
    std::uint16_t entry;
  };

  const Geometry& geometry_;
  const Plan::Options& options_;
  Plan::Storage& storage_;
  int tile_side_;
  std::vector<std::uint32_t> right_;  // How far a column or row lies from the first of its run.
  std::vector<std::uint32_t> down_;
  std::vector<std::uint32_t> spread_;
  std::vector<std::uint16_t> run_of_cell_;
  std::vector<Use> last_use_;
  std::uint64_t stamps_ = 1;
  Buffer<Item> items_;
  Buffer<Run> runs_;
  Buffer<std::uint16_t> run_of_item_;
  Buffer<std::uint16_t> entry_of_item_;
  Buffer<std::uint16_t> by_run_;
  std::vector<std::uint32_t> next_run_;
  std::vector<std::uint32_t> next_entry_;
};

template <class T>
std::span<const T> part_of(const Buffer<T>& buffer, Range range) {
  return buffer.span().subspan(range.first, range.count);
}

}  // namespace

Plan::Plan(const Geometry& geometry, const Buckets& buckets, const Options& options)
    : storage_(team_size()) {
  std::vector<std::optional<Planner>> planners(storage_.size());
  std::vector<std::vector<Draft>> drafts(buckets.all().size());
  parallel_for(drafts.size(), [&](std::size_t bucket) {
    const std::size_t thread = thread_index();
    std::optional<Planner>& planner = planners[thread];
    if (!planner) planner.emplace(geometry, buckets.tile_side(), options, storage_[thread]);
    drafts[bucket] = planner->plan(buckets.all()[bucket]);
    for (Draft& draft : drafts[bucket]) draft.storage = thread;
  });
  for (Storage& storage : storage_) extend(storage.lines, max_chunk_size);
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Bucket& bucket = buckets.all()[index];
    for (const Draft& draft : drafts[index]) {
      const Storage& from = storage_[draft.storage];
      const Grid::Box box{bucket.x + draft.box.x, bucket.y + draft.box.y, draft.box.width,
                          draft.box.height};
      chunks_.push_back({bucket.x, bucket.y, bucket.plane, box, part_of(from.lines, draft.lines),
                         part_of(from.groups, draft.groups),
                         part_of(from.run_cells, draft.run_cells),
                         part_of(from.entry_taps, draft.entry_taps)});
      entries_ += draft.entry_taps.count;
    }
  }
}

}  // namespace fringe::gridding
