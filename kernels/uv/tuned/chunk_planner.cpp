#include "kernels/uv/tuned/chunk_planner.hpp"

#include <algorithm>

namespace fringe::uv {
namespace {

// A strip goes on past so many empty cells, which is cheaper than starting another.
constexpr std::size_t max_gap = 2;

}  // namespace

ChunkPlanner::ChunkPlanner(const Shape& shape, std::size_t visibilities)
    : shape_(shape),
      // The last line of the input is moved back so that it reads nothing past the end.
      last_line_(std::max<std::size_t>(visibilities, GatherLine::width) - GatherLine::width),
      right_mask_(shape.taps.block_width - 1),
      down_mask_(shape.taps.block_height - 1),
      tap_offsets_(shape.kernels_per_band()),
      run_of_cell_(std::size_t{shape.tile} * (shape.slots * shape.slot_rows + max_gap + 1)),
      last_use_(tap_offsets_.size() * shape.taps.block_width * shape.taps.block_height) {
  for (std::uint32_t kernel = 0; kernel < tap_offsets_.size(); ++kernel)
    tap_offsets_[kernel] = shape.taps.offset(kernel);
}

Chunk ChunkPlanner::plan(std::span<const Item> items, std::uint32_t band) {
  std::uint32_t lowest = items[0].kernel;
  std::uint32_t highest = lowest;
  for (const Item& item : items) {
    lowest = std::min(lowest, item.kernel);
    highest = std::max(highest, item.kernel);
  }
  const std::uint32_t base = band * shape_.band;
  Chunk chunk{base, base + lowest / shape_.taps.kernels_per_plane,
              base + highest / shape_.taps.kernels_per_plane};
  find_runs(items);
  find_entries(items);
  const std::size_t entries = shape_.slides ? order_in_strips(chunk) : order_by_length(chunk);
  for (const Run& run : runs_) run_of_cell_[run.y * shape_.tile + run.x] = 0;
  list_lines(items, offsets_.keep(entries), chunk);
  return chunk;
}

void ChunkPlanner::forget() {
  lines_.forget();
  groups_.forget();
  strips_.forget();
  offsets_.forget();
}

// Gives each item its run, and lists the items run by run.
void ChunkPlanner::find_runs(std::span<const Item> items) {
  const std::size_t tile = shape_.tile;
  runs_.resize(items.size() + 1);
  run_of_item_.resize(items.size());
  std::uint32_t runs = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto x = static_cast<std::uint16_t>(items[i].x & ~right_mask_);
    const auto y = static_cast<std::uint16_t>(items[i].y & ~down_mask_);
    std::uint16_t& number = run_of_cell_[y * tile + x];
    // Written without a branch, which could not be predicted. Runs are numbered from 1.
    const bool is_new = number == 0;
    runs_[runs] = {x, y, 0, 0, 0};
    runs += is_new ? 1 : 0;
    number = is_new ? runs : number;
    run_of_item_[i] = number - 1;
    ++runs_[number - 1].items;
  }
  runs_.resize(runs);
  std::uint16_t total = 0;
  for (Run& run : runs_) total += std::exchange(run.items, total);
  by_run_.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i)
    by_run_[runs_[run_of_item_[i]].items++] = static_cast<std::uint16_t>(i);
}

// Gives each item its entry within its run. Items with the same cell and kernel share one.
void ChunkPlanner::find_entries(std::span<const Item> items) {
  entry_of_item_.resize(items.size());
  for (const std::uint16_t i : by_run_) {
    const Item& item = items[i];
    const std::uint64_t stamp = stamps_ + run_of_item_[i];
    Run& run = runs_[run_of_item_[i]];
    Use& use =
        last_use_[(item.kernel * (down_mask_ + 1) + (item.y & down_mask_)) * (right_mask_ + 1) +
                  (item.x & right_mask_)];
    const bool is_new = use.stamp != stamp;
    const std::uint16_t entry = is_new ? run.entries : use.entry;
    use = {stamp, entry};
    run.entries += is_new ? 1 : 0;
    entry_of_item_[i] = entry;
  }
  stamps_ += runs_.size();
}

// Places the runs in order of length, and returns the number of entries.
std::size_t ChunkPlanner::order_by_length(Chunk& chunk) {
  std::uint32_t longest = 0;
  for (const Run& run : runs_) longest = std::max<std::uint32_t>(longest, run.entries);
  next_run_.assign(longest + 1, 0);
  next_entry_.resize(longest + 1);
  for (const Run& run : runs_) ++next_run_[run.entries];
  RunGroup* groups = groups_.room(longest);
  std::size_t group_count = 0;
  std::uint32_t entries = 0;
  for (std::uint32_t length = 1; length <= longest; ++length) {
    if (next_run_[length] == 0) continue;
    groups[group_count++] = {length, next_run_[length]};
    next_entry_[length] = entries;
    entries += length * next_run_[length];
  }
  chunk.groups = groups_.keep(group_count);
  to_starts(next_run_);
  const std::span<std::uint32_t> run_cells = offsets_.keep(runs_.size());
  for (Run& run : runs_) {
    run_cells[next_run_[run.entries]++] = run.y * 2 * shape_.cell_line + run.x;
    run.first_entry = static_cast<std::uint16_t>(next_entry_[run.entries]);
    next_entry_[run.entries] += run.entries;
  }
  chunk.runs = run_cells;
  return entries;
}

// Places the runs strip by strip, and returns the number of entries.
std::size_t ChunkPlanner::order_in_strips(Chunk& chunk) {
  const std::size_t tile = shape_.tile;
  Strip* strips = strips_.room(runs_.size());
  std::uint32_t* lengths = offsets_.room((max_gap + 1) * runs_.size());
  std::size_t strip_count = 0;
  std::size_t run_count = 0;
  std::uint16_t entries = 0;
  for (const Run& top : runs_) {
    const std::uint16_t* cell = &run_of_cell_[top.y * tile + top.x];
    bool continues = false;
    for (std::size_t up = 1; up <= std::min<std::size_t>(max_gap + 1, top.y); ++up)
      continues |= *(cell - up * tile) != 0;
    if (continues) continue;
    const std::size_t first = run_count;
    for (std::size_t gap = 0; gap <= max_gap; cell += tile) {
      if (*cell == 0) {
        ++gap;
        continue;
      }
      for (; gap > 0; --gap) lengths[run_count++] = 0;
      Run& run = runs_[*cell - 1];
      run.first_entry = entries;
      entries += run.entries;
      lengths[run_count++] = run.entries;
    }
    strips[strip_count++] = {top.y * 2 * shape_.cell_line + top.x,
                             static_cast<std::uint32_t>(run_count - first)};
  }
  chunk.strips = strips_.keep(strip_count);
  chunk.runs = offsets_.keep(run_count);
  return entries;
}

void ChunkPlanner::list_lines(std::span<const Item> items, std::span<std::uint32_t> taps,
                              Chunk& chunk) {
  constexpr std::uint32_t width = GatherLine::width;
  GatherLine* lines = lines_.room(items.size() + GatherLine::ahead);
  // Successive lines use different spare entries, so that their additions need not wait in turn.
  for (std::size_t line = 0; line < items.size(); ++line) {
    for (std::size_t k = 0; k < width; ++k) {
      lines[line].entry[k] =
          static_cast<std::uint16_t>(taps.size() + (line * width + k) % Chunk::spare_entries);
    }
  }
  const std::uint32_t row_stride = shape_.taps.row_stride;
  std::size_t count = 0;
  std::uint32_t previous = ~0U;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    const auto entry =
        static_cast<std::uint16_t>(runs_[run_of_item_[i]].first_entry + entry_of_item_[i]);
    taps[entry] =
        tap_offsets_[item.kernel] - (item.y & down_mask_) * row_stride - (item.x & right_mask_);
    const std::uint32_t first = std::min(item.index / width * width, last_line_);
    count += first != previous ? 1 : 0;
    previous = first;
    lines[count - 1].first = first;
    lines[count - 1].entry[item.index - first] = entry;
  }
  chunk.lines = lines_.keep(count);
  chunk.entry_taps = taps;
}

}  // namespace fringe::uv
