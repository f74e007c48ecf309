#include "kernels/uv/tuned/item_loops.hpp"

#include "fringe/geometry.hpp"

namespace fringe::FRINGE_ISA {
namespace {

using uv::Extent, uv::Item, uv::ItemRule, uv::KeySets;

// The compiler turns this into vectors.
void list_items(const Footprint* __restrict footprints, std::size_t count, const ItemRule& given,
                Item* __restrict items, std::uint16_t* __restrict squares, Extent& extent) {
  const ItemRule rule = given;
  auto [left, top, right, bottom] = extent;
  for (std::size_t n = 0; n < count; ++n) {
    const std::int32_t column = footprints[n].x, row = footprints[n].y;
    left = column < left ? column : left;
    top = row < top ? row : top;
    right = column > right ? column : right;
    bottom = row > bottom ? row : bottom;
    const std::uint32_t x = column & rule.tile_mask, y = row & rule.tile_mask;
    const std::uint32_t across = x & rule.right_bits, down = y & rule.down_bits;
    const std::uint32_t kernel = footprints[n].kernel - rule.first_kernel;
    items[n].group = rule.first_group + (x - across) * rule.column_groups + (y - down);
    items[n].key = (kernel << rule.down_bits | down) << rule.right_bits | across;
    squares[n] = static_cast<std::uint16_t>(y >> rule.square_bits << 8 | x >> rule.square_bits);
  }
  extent = {left, top, right, bottom};
}

// Neighbouring items mostly share their group, and each would wait for the one before. Four parts
// of the list therefore take turns.
std::size_t collect_keys(const Item* items, std::size_t count, KeySets sets,
                         std::uint32_t* groups) {
  std::size_t found = 0;
  const auto add = [&](const Item item) {
    const std::uint64_t before = sets.keys[item.group];
    sets.keys[item.group] = before | std::uint64_t{1} << item.key;
    groups[found] = item.group;
    found += before == 0 ? 1 : 0;
  };
  const std::size_t part = count / 4;
  for (std::size_t n = 0; n < part; ++n) {
#pragma GCC unroll 4
    for (std::size_t turn = 0; turn < 4; ++turn) add(items[turn * part + n]);
  }
  for (std::size_t n = 4 * part; n < count; ++n) add(items[n]);
  for (std::size_t n = 0; n < found; ++n)
    sets.counts[groups[n]] = static_cast<std::uint16_t>(__builtin_popcountll(sets.keys[groups[n]]));
  return found;
}

void number_entries(const Item* items, std::size_t count, KeySets sets,
                    const std::uint32_t* taps_of_key, std::uint16_t* entries,
                    std::uint32_t* entry_taps) {
  for (std::size_t n = 0; n < count; ++n) {
    const Item item = items[n];
    const std::size_t entry = sets.counts[item.group] - 2 +
                              __builtin_popcountll(sets.keys[item.group] << (63 - item.key));
    entries[n] = static_cast<std::uint16_t>(entry);
    entry_taps[entry] = taps_of_key[item.key];
  }
}

}  // namespace

uv::ItemLoops item_loops() { return {list_items, collect_keys, number_entries}; }

}  // namespace fringe::FRINGE_ISA
