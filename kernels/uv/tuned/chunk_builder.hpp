// Finds the groups, entries and lines of one chunk. Every step is a counting sort, so the time is
// linear.
#pragma once

#include <span>
#include <vector>

#include "kernels/uv/tuned/chunker.hpp"

namespace fringe::uv {

// A visibility within its task.
struct Item {
  std::uint32_t index;
  std::uint16_t x;  // In the thread's cells.
  std::uint16_t y;
  std::uint32_t kernel;  // In the band.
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

  // REQUIRES: 1 to Shape::max_chunk items.
  Chunk build(std::span<const Item> items, std::uint32_t band);
  void forget();

 private:
  struct Group {
    std::uint16_t x, y;
    std::uint16_t items;
    std::uint16_t entries;
    std::uint16_t first_entry;
  };
  // Which group last used a kernel at some shift, and as which of its entries.
  struct Use {
    std::uint64_t stamp : 48;
    std::uint64_t entry : 16;
  };

  void find_groups(std::span<const Item> items);
  void find_entries(std::span<const Item> items);
  std::size_t order_by_size(Chunk& chunk);
  std::size_t order_in_strips(Chunk& chunk);
  void list_lines(std::span<const Item> items, std::span<std::uint32_t> taps, Chunk& chunk);

  const Shape& shape_;
  std::uint32_t last_line_;
  unsigned right_mask_;  // Of a cell's distance from the first of its group.
  unsigned down_mask_;
  std::vector<std::uint32_t> tap_offsets_;  // By kernel.
  Buffer<std::uint16_t> group_of_cell_;
  Buffer<Use> last_use_;
  std::uint64_t stamps_ = 1;
  Buffer<Group> groups_;
  Buffer<std::uint16_t> group_of_item_;
  Buffer<std::uint16_t> entry_of_item_;
  Buffer<std::uint16_t> by_group_;
  std::vector<std::uint32_t> next_group_;
  std::vector<std::uint32_t> next_entry_;
  Arena<GatherLine> lines_;
  Arena<SizeClass> classes_;
  Arena<Strip> strips_;
  Arena<std::uint32_t> offsets_;
};

}  // namespace fringe::uv
