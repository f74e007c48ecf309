// The loops of the preparation that need vectors or a count of bits, compiled for each instruction
// set, and the plain data that they take.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe {

struct Footprint;

namespace uv {

// A visibility within its task. Equal items can share an entry.
struct Item {
  std::uint32_t group;  // Column by column in the thread's cells.
  std::uint32_t key;    // Its kernel in the band, and in the low bits its cell in the group.
};

// How the footprints of one tile and one band become items.
struct ItemRule {
  std::uint32_t tile_mask;
  std::uint32_t first_group;  // Of the tile's slot.
  std::uint32_t column_groups;
  std::uint32_t first_kernel;
  std::uint32_t right_bits;  // 1 if a group is two cells wide.
  std::uint32_t down_bits;
  std::uint32_t square_bits;  // A square has 2^square_bits cells a side, and a tile at most 256².
};

// Of the first cells of some footprints.
struct Extent {
  std::int32_t left, top, right, bottom;
};

// Where a group has at most 64 keys, one word is the set of those in use.
struct KeySets {
  static constexpr std::uint32_t most_keys = 64;

  std::uint64_t* keys;    // By group.
  std::uint16_t* counts;  // By group: its entries, and later one more than the first of them.
};

struct ItemLoops {
  // Also gives each item's square of the tile, with the row in the high byte, and widens `extent`.
  void (*list)(const Footprint* footprints, std::size_t count, const ItemRule& rule, Item* items,
               std::uint16_t* squares, Extent& extent);
  // Fills empty sets, lists their groups and returns how many. It may write one more.
  std::size_t (*collect)(const Item* items, std::size_t count, KeySets sets, std::uint32_t* groups);
  // Gives each item its entry, and each entry the offset of its key's taps.
  void (*number)(const Item* items, std::size_t count, KeySets sets,
                 const std::uint32_t* taps_of_key, std::uint16_t* entries,
                 std::uint32_t* entry_taps);
};

}  // namespace uv

FRINGE_PER_ISA(uv::ItemLoops item_loops())

}  // namespace fringe
