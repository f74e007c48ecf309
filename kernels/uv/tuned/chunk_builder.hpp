// Finds the groups, entries and lines of one chunk. Each step is a short loop without a branch,
// whose addresses do not wait for what it stores, so that the core overlaps many visibilities.
#pragma once

#include <span>
#include <vector>

#include "kernels/uv/tuned/chunker.hpp"

namespace fringe::uv {

// Consecutive visibilities.
struct Piece {
  std::uint32_t first;
  std::uint32_t count;
};

// Hands out pieces that never move.
template <class T>
class Arena {
 public:
  // At least `count` elements, of which the next keep() decides how many are taken.
  T* room(std::size_t count) {
    for (; slab_ < slabs_.size() && used_ + count > slabs_[slab_].size(); used_ = 0) ++slab_;
    if (slab_ == slabs_.size())
      slabs_.emplace_back(std::max(
          count, (std::size_t{64} << 10 << std::min<std::size_t>(2 * slab_, 8)) / sizeof(T)));
    return &slabs_[slab_][used_];
  }
  std::span<T> keep(std::size_t count) {
    const std::span<T> piece(room(count), count);
    used_ += count;
    return piece;
  }
  void forget() { slab_ = used_ = 0; }

 private:
  std::vector<Buffer<T>> slabs_;
  std::size_t slab_ = 0;
  std::size_t used_ = 0;
};

// Turns counts into the positions where each kind starts.
inline void to_starts(std::vector<std::uint32_t>& counts) {
  std::uint32_t total = 0;
  for (std::uint32_t& count : counts) total += std::exchange(count, total);
}

class ChunkBuilder {
 public:
  ChunkBuilder(const Shape& shape, std::size_t visibilities);

  // For the footprints of one slot.
  ItemRule rule_for(std::uint32_t slot, std::uint32_t band, std::uint32_t square_bits) const;
  // REQUIRES: 1 to Shape::max_chunk items, which are those of `pieces` in turn.
  Chunk build(std::span<const Item> items, std::span<const Piece> pieces, std::uint32_t band);
  void forget();

 private:
  // From the first of the thread's cells.
  std::uint32_t cells_of(std::uint32_t group) const {
    return (group % column_groups_ - margin) * 2 * shape_.cell_line + group / column_groups_;
  }
  Chunk with_planes(std::span<const Item> items, std::uint32_t band) const;
  std::span<std::uint32_t> place_by_sets(std::span<const Item> items, Chunk& chunk);
  std::span<std::uint32_t> place_by_hash(std::span<const Item> items, Chunk& chunk);
  std::span<std::uint32_t> order_groups(Chunk& chunk);
  void find_twins(std::span<const Item> items);
  void find_entries(std::span<const Item> items);
  std::size_t order_by_size(Chunk& chunk);
  std::size_t order_in_strips(Chunk& chunk);
  std::span<const GatherLine> list_lines(std::span<const Piece> pieces, std::size_t items,
                                         std::size_t entries);

  // A strip goes on past so many empty cells, which is cheaper than starting another.
  static constexpr std::uint32_t max_gap = 2;
  static constexpr std::uint32_t margin = max_gap + 1;

  const Shape& shape_;
  std::uint32_t last_line_;
  std::uint32_t right_bits_;  // As in ItemRule.
  std::uint32_t down_bits_;
  std::vector<std::uint32_t> taps_of_key_;
  std::uint32_t column_groups_;
  // Column by column, the number of each group's entries, and later one more than the first of
  // them. All zero between chunks.
  Buffer<std::uint16_t> cells_;
  Buffer<std::uint64_t> keys_;  // Likewise, as in KeySets. Without them a hash finds equal items.
  Buffer<std::uint16_t> item_of_hash_;
  Buffer<std::uint16_t> twins_;
  Buffer<std::uint32_t> groups_;
  Buffer<std::uint32_t> tops_;     // Of the strips.
  Buffer<std::uint16_t> entries_;  // Of each item. A line's width lies before and after them.
  std::vector<std::uint32_t> next_group_;
  std::vector<std::uint32_t> next_entry_;
  Arena<GatherLine> lines_;
  Arena<SizeClass> classes_;
  Arena<Strip> strips_;
  Arena<std::uint32_t> offsets_;
};

}  // namespace fringe::uv
