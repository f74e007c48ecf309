#include "kernels/uv/tuned/chunk_builder.hpp"

#include <algorithm>

namespace fringe::uv {
namespace {

// A strip goes on past so many empty cells, which is cheaper than starting another.
constexpr std::size_t max_gap = 2;

}  // namespace

ChunkBuilder::ChunkBuilder(const Shape& shape, std::size_t visibilities)
    : shape_(shape),
      // The last line of the input is moved back so that it reads nothing past the end.
      last_line_(std::max<std::size_t>(visibilities, GatherLine::width) - GatherLine::width),
      right_mask_(shape.taps.block_width - 1),
      down_mask_(shape.taps.block_height - 1),
      tap_offsets_(shape.kernels_per_band()),
      group_of_cell_(std::size_t{shape.tile} * (shape.slots * shape.slot_rows + max_gap + 1)),
      last_use_(tap_offsets_.size() * shape.taps.block_width * shape.taps.block_height) {
  for (std::uint32_t kernel = 0; kernel < tap_offsets_.size(); ++kernel)
    tap_offsets_[kernel] = shape.taps.offset(kernel);
}

Chunk ChunkBuilder::build(std::span<const Item> items, std::uint32_t band) {
  std::uint32_t lowest = items[0].kernel;
  std::uint32_t highest = lowest;
  for (const Item& item : items) {
    lowest = std::min(lowest, item.kernel);
    highest = std::max(highest, item.kernel);
  }
  const std::uint32_t base = band * shape_.band;
  Chunk chunk{base, base + lowest / shape_.taps.kernels_per_plane,
              base + highest / shape_.taps.kernels_per_plane};
  find_groups(items);
  find_entries(items);
  const std::size_t entries =
      shape_.loops.sliding_window ? order_in_strips(chunk) : order_by_size(chunk);
  for (const Group& group : groups_) group_of_cell_[group.y * shape_.tile + group.x] = 0;
  list_lines(items, offsets_.keep(entries), chunk);
  return chunk;
}

void ChunkBuilder::forget() {
  lines_.forget();
  classes_.forget();
  strips_.forget();
  offsets_.forget();
}

// Gives each item its group, and lists the items group by group.
void ChunkBuilder::find_groups(std::span<const Item> items) {
  const std::size_t tile = shape_.tile;
  groups_.resize(items.size() + 1);
  group_of_item_.resize(items.size());
  std::uint32_t groups = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto x = static_cast<std::uint16_t>(items[i].x & ~right_mask_);
    const auto y = static_cast<std::uint16_t>(items[i].y & ~down_mask_);
    std::uint16_t& number = group_of_cell_[y * tile + x];
    // Written without a branch, which could not be predicted. Groups are numbered from 1.
    const bool is_new = number == 0;
    groups_[groups] = {x, y, 0, 0, 0};
    groups += is_new ? 1 : 0;
    number = is_new ? groups : number;
    group_of_item_[i] = number - 1;
    ++groups_[number - 1].items;
  }
  groups_.resize(groups);
  std::uint16_t total = 0;
  for (Group& group : groups_) total += std::exchange(group.items, total);
  by_group_.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i)
    by_group_[groups_[group_of_item_[i]].items++] = static_cast<std::uint16_t>(i);
}

// Gives each item its entry within its group. Items with the same cell and kernel share one.
void ChunkBuilder::find_entries(std::span<const Item> items) {
  entry_of_item_.resize(items.size());
  for (const std::uint16_t i : by_group_) {
    const Item& item = items[i];
    const std::uint64_t stamp = stamps_ + group_of_item_[i];
    Group& group = groups_[group_of_item_[i]];
    Use& use =
        last_use_[(item.kernel * (down_mask_ + 1) + (item.y & down_mask_)) * (right_mask_ + 1) +
                  (item.x & right_mask_)];
    const bool is_new = use.stamp != stamp;
    const std::uint16_t entry = is_new ? group.entries : use.entry;
    use = {stamp, entry};
    group.entries += is_new ? 1 : 0;
    entry_of_item_[i] = entry;
  }
  stamps_ += groups_.size();
}

// Places the groups in order of size, and returns the number of entries.
std::size_t ChunkBuilder::order_by_size(Chunk& chunk) {
  std::uint32_t largest = 0;
  for (const Group& group : groups_) largest = std::max<std::uint32_t>(largest, group.entries);
  next_group_.assign(largest + 1, 0);
  next_entry_.resize(largest + 1);
  for (const Group& group : groups_) ++next_group_[group.entries];
  SizeClass* classes = classes_.room(largest);
  std::size_t class_count = 0;
  std::uint32_t entries = 0;
  for (std::uint32_t size = 1; size <= largest; ++size) {
    if (next_group_[size] == 0) continue;
    classes[class_count++] = {size, next_group_[size]};
    next_entry_[size] = entries;
    entries += size * next_group_[size];
  }
  chunk.classes = classes_.keep(class_count);
  to_starts(next_group_);
  const std::span<std::uint32_t> group_cells = offsets_.keep(groups_.size());
  for (Group& group : groups_) {
    group_cells[next_group_[group.entries]++] = group.y * 2 * shape_.cell_line + group.x;
    group.first_entry = static_cast<std::uint16_t>(next_entry_[group.entries]);
    next_entry_[group.entries] += group.entries;
  }
  chunk.groups = group_cells;
  return entries;
}

// Places the groups strip by strip, and returns the number of entries.
std::size_t ChunkBuilder::order_in_strips(Chunk& chunk) {
  const std::size_t tile = shape_.tile;
  Strip* strips = strips_.room(groups_.size());
  std::uint32_t* sizes = offsets_.room((max_gap + 1) * groups_.size());
  std::size_t strip_count = 0;
  std::size_t group_count = 0;
  std::uint16_t entries = 0;
  for (const Group& top : groups_) {
    const std::uint16_t* cell = &group_of_cell_[top.y * tile + top.x];
    bool continues = false;
    for (std::size_t up = 1; up <= std::min<std::size_t>(max_gap + 1, top.y); ++up)
      continues |= *(cell - up * tile) != 0;
    if (continues) continue;
    const std::size_t first = group_count;
    for (std::size_t gap = 0; gap <= max_gap; cell += tile) {
      if (*cell == 0) {
        ++gap;
        continue;
      }
      for (; gap > 0; --gap) sizes[group_count++] = 0;
      Group& group = groups_[*cell - 1];
      group.first_entry = entries;
      entries += group.entries;
      sizes[group_count++] = group.entries;
    }
    strips[strip_count++] = {top.y * 2 * shape_.cell_line + top.x,
                             static_cast<std::uint32_t>(group_count - first)};
  }
  chunk.strips = strips_.keep(strip_count);
  chunk.groups = offsets_.keep(group_count);
  return entries;
}

void ChunkBuilder::list_lines(std::span<const Item> items, std::span<std::uint32_t> taps,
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
        static_cast<std::uint16_t>(groups_[group_of_item_[i]].first_entry + entry_of_item_[i]);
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
