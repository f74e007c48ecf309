#include "kernels/uv/tuned/chunk_builder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace fringe::uv {
namespace {

constexpr std::uint32_t width = GatherLine::width;
constexpr int most_hash_bits = 16;

std::uint64_t key_of(const Item& item) { return std::bit_cast<std::uint64_t>(item); }

}  // namespace

ChunkBuilder::ChunkBuilder(const Shape& shape, std::size_t visibilities)
    : shape_(shape),
      // The last line of the input is moved back so that it reads nothing past the end.
      last_line_(std::max<std::size_t>(visibilities, GatherLine::width) - GatherLine::width),
      right_bits_(shape.taps.block_width - 1),
      down_bits_(shape.taps.block_height - 1),
      taps_of_key_(shape.kernels_per_band() << (right_bits_ + down_bits_)),
      column_groups_(shape.slots * shape.slot_rows + 2 * margin),
      cells_(std::size_t{shape.tile} * column_groups_) {
  for (std::uint32_t key = 0; key < taps_of_key_.size(); ++key) {
    taps_of_key_[key] = shape.taps.offset(key >> (right_bits_ + down_bits_)) -
                        (key >> right_bits_ & down_bits_) * shape.taps.row_stride -
                        (key & right_bits_);
  }
  if (taps_of_key_.size() <= KeySets::most_keys) {
    keys_.resize(cells_.size());
  } else {
    item_of_hash_.resize(1 << most_hash_bits);
  }
}

ItemRule ChunkBuilder::rule_for(std::uint32_t slot, std::uint32_t band,
                                std::uint32_t square_bits) const {
  return {.tile_mask = shape_.tile - 1,
          .first_group = margin + slot * shape_.slot_rows,
          .column_groups = column_groups_,
          .first_kernel = band * shape_.kernels_per_band(),
          .right_bits = right_bits_,
          .down_bits = down_bits_,
          .square_bits = square_bits};
}

Chunk ChunkBuilder::build(std::span<const Item> items, std::span<const Piece> pieces,
                          std::uint32_t band) {
  Chunk chunk = with_planes(items, band);
  groups_.resize(items.size() + 1);
  entries_.resize(items.size() + std::size_t{2} * width);
  chunk.entry_taps = keys_.size() > 0 ? place_by_sets(items, chunk) : place_by_hash(items, chunk);
  chunk.lines = list_lines(pieces, items.size(), chunk.entry_taps.size());
  for (const std::uint32_t group : groups_) cells_[group] = 0;
  return chunk;
}

Chunk ChunkBuilder::with_planes(std::span<const Item> items, std::uint32_t band) const {
  std::uint32_t lowest = items[0].key;
  std::uint32_t highest = lowest;
  for (const Item& item : items.first(shape_.band > 1 ? items.size() : 0)) {
    lowest = std::min(lowest, item.key);
    highest = std::max(highest, item.key);
  }
  const std::uint32_t base = band * shape_.band;
  const std::uint32_t keys_per_plane = shape_.taps.kernels_per_plane << (right_bits_ + down_bits_);
  return {base, base + lowest / keys_per_plane, base + highest / keys_per_plane};
}

// Both ways list and order the groups, number each item's entry, and return the entries' taps.
std::span<std::uint32_t> ChunkBuilder::place_by_sets(std::span<const Item> items, Chunk& chunk) {
  const KeySets sets{keys_.data(), cells_.data()};
  groups_.resize(shape_.item_loops.collect(items.data(), items.size(), sets, groups_.data()));
  const std::span<std::uint32_t> taps = order_groups(chunk);
  shape_.item_loops.number(items.data(), items.size(), sets, taps_of_key_.data(), &entries_[width],
                           taps.data());
  for (const std::uint32_t group : groups_) sets.keys[group] = 0;
  return taps;
}

std::span<std::uint32_t> ChunkBuilder::place_by_hash(std::span<const Item> items, Chunk& chunk) {
  find_twins(items);
  find_entries(items);
  const std::span<std::uint32_t> taps = order_groups(chunk);
  std::uint16_t* const entries = &entries_[width];
  for (std::size_t i = 0; i < items.size(); ++i) entries[i] += cells_[items[i].group] - 1;
  for (std::size_t i = 0; i < items.size(); ++i) taps[entries[i]] = taps_of_key_[items[i].key];
  return taps;
}

std::span<std::uint32_t> ChunkBuilder::order_groups(Chunk& chunk) {
  const std::size_t entries =
      shape_.loops.sliding_window ? order_in_strips(chunk) : order_by_size(chunk);
  return offsets_.keep(entries + entries_ahead).first(entries);
}

void ChunkBuilder::forget() {
  lines_.forget();
  classes_.forget();
  strips_.forget();
  offsets_.forget();
}

// An item's twin is an earlier one with the same cell and kernel, or else itself. A twin is missed
// if another item has had its hash in between, which only costs an entry.
void ChunkBuilder::find_twins(std::span<const Item> items) {
  const int shift =
      64 - std::min<int>(most_hash_bits, static_cast<int>(std::bit_width(items.size())) + 3);
  twins_.resize(items.size());
  std::uint16_t* const twins = twins_.data();
  std::uint16_t* const item_of_hash = item_of_hash_.data();
  for (std::size_t i = 0; i < items.size(); ++i)
    twins[i] = std::exchange(item_of_hash[key_of(items[i]) * 0x9e3779b97f4a7c15 >> shift], i);
  for (std::size_t i = 0; i < items.size(); ++i) {
    // What another chunk has left may be any number.
    const std::size_t other = std::min<std::size_t>(i, twins[i]);
    const std::size_t is_same = key_of(items[other]) == key_of(items[i]) ? 1 : 0;
    twins[i] = static_cast<std::uint16_t>(i - is_same * (i - other));
  }
}

// Lists the groups, and numbers each item's entry within its group.
void ChunkBuilder::find_entries(std::span<const Item> items) {
  std::uint32_t* group = groups_.data();
  std::uint16_t* const entries = &entries_[width];
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::size_t twin = twins_[i];
    *group = items[i].group;
    std::uint16_t& count = cells_[*group];
    const std::uint16_t before = count;
    count = before + (twin == i ? 1 : 0);
    group += before == 0 ? 1 : 0;
    entries[i] = before;
  }
  groups_.resize(group - groups_.data());
  for (std::size_t i = 0; i < items.size(); ++i) entries[i] = entries[twins_[i]];
}

// Places the groups in order of size, and returns the number of entries.
std::size_t ChunkBuilder::order_by_size(Chunk& chunk) {
  std::uint32_t largest = 0;
  for (const std::uint32_t group : groups_)
    largest = std::max<std::uint32_t>(largest, cells_[group]);
  next_group_.assign(largest + 1, 0);
  next_entry_.resize(largest + 1);
  for (const std::uint32_t group : groups_) ++next_group_[cells_[group]];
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
  for (const std::uint32_t group : groups_) {
    const std::uint16_t size = cells_[group];
    group_cells[next_group_[size]++] = cells_of(group);
    cells_[group] = static_cast<std::uint16_t>(next_entry_[size] + 1);
    next_entry_[size] += size;
  }
  chunk.groups = group_cells;
  return entries;
}

// Places the groups strip by strip, and returns the number of entries.
std::size_t ChunkBuilder::order_in_strips(Chunk& chunk) {
  static_assert(max_gap == 2);
  Strip* strips = strips_.room(groups_.size());
  std::uint32_t* sizes = offsets_.room((max_gap + 1) * groups_.size());
  tops_.resize(groups_.size() + 1);
  std::size_t strip_count = 0;
  for (const std::uint32_t group : groups_) {
    const std::uint16_t* const cell = &cells_[group];
    tops_[strip_count] = group;
    strip_count += (cell[-1] | cell[-2] | cell[-3]) == 0 ? 1 : 0;
  }
  std::size_t group_count = 0;
  std::uint16_t entries = 0;
  for (std::size_t strip = 0; strip < strip_count; ++strip) {
    const std::uint32_t top = tops_[strip];
    const std::size_t first = group_count;
    for (std::uint16_t* cell = &cells_[top]; (cell[0] | cell[1] | cell[2]) != 0; ++cell) {
      const std::uint16_t size = *cell;
      sizes[group_count++] = size;
      *cell = size == 0 ? 0 : entries + 1;
      entries += size;
    }
    strips[strip] = {cells_of(top), static_cast<std::uint32_t>(group_count - first)};
  }
  chunk.strips = strips_.keep(strip_count);
  chunk.groups = offsets_.keep(group_count);
  return entries;
}

std::span<const GatherLine> ChunkBuilder::list_lines(std::span<const Piece> pieces,
                                                     std::size_t items, std::size_t entries) {
  // A line's four entries are worked on as one word.
  static_assert(std::endian::native == std::endian::little && width == 4);
  constexpr std::uint64_t ones = 0x0001'0001'0001'0001, places = 0x0003'0002'0001'0000;
  constexpr std::array<std::uint64_t, width + 1> before{0, 0xffff, 0xffff'ffff, 0xffff'ffff'ffff,
                                                        ~0ULL};
  GatherLine* const lines = lines_.room(items / width + 2 * pieces.size() + 1 + GatherLine::ahead);
  std::size_t count = 0;
  const std::uint16_t* next = &entries_[width];
  for (const Piece piece : pieces) {
    std::uint32_t n = piece.first;
    const std::uint32_t end = n + piece.count;
    const auto add_shared_line = [&] {
      const std::uint32_t first = std::min(n / width * width, last_line_);
      const std::uint32_t from = n - first, to = std::min(end - first, width);
      const std::uint64_t is_own = before[to] & ~before[from];
      // Successive lines use different spare entries, so that their additions need not wait in
      // turn.
      const std::uint64_t spares = (entries + count * width % Chunk::spare_entries) * ones + places;
      std::uint64_t word = 0;
      std::memcpy(&word, next - from, sizeof word);
      word = (word & is_own) | (spares & ~is_own);
      lines[count].first = first;
      std::memcpy(lines[count++].entry, &word, sizeof word);
      next += to - from;
      n = first + to;
    };
    add_shared_line();
    for (; n + width < end; n += width, next += width) {
      lines[count].first = n;
      std::memcpy(lines[count++].entry, next, sizeof(GatherLine::entry));
    }
    if (n < end) add_shared_line();
  }
  return lines_.keep(count);
}

}  // namespace fringe::uv
