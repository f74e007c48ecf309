#include "kernels/uv/tuned/chunker.hpp"

#include <algorithm>
#include <map>

#include "kernels/uv/tuned/chunk_builder.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {

class Chunker::Scratch {
 public:
  Scratch(const Geometry& geometry, const Shape& shape, FootprintSource source)
      : geometry_(geometry),
        shape_(shape),
        source_(std::move(source)),
        builder_(shape, geometry.footprints.size()) {
    // Interleaving the bits of x and y orders blocks along a Z curve, which keeps chunks compact.
    for (std::uint32_t x = 0; x < shape.tile; ++x) {
      std::uint32_t spread = 0;
      for (int bit = 0; (x >> (block_bits + bit)) != 0; ++bit)
        spread |= (x >> (block_bits + bit) & 1U) << (2 * bit);
      block_of_column_.push_back(spread);
    }
    blocks_per_slot_ = 3 * block_of_column_.back() + 1;
    for (std::uint32_t y = 0; y < shape.slots * shape.slot_rows; ++y) {
      block_of_row_.push_back(y / shape.slot_rows * blocks_per_slot_ +
                              2 * block_of_column_[y % shape.slot_rows % shape.tile]);
    }
  }

  ChunkedTask cut(Task task) {
    ChunkedTask chunked{task[0].label};
    extents_.clear();
    while (!task.empty()) {
      const auto end =
          std::ranges::find_if(task, [&](const Stretch& s) { return s.band != task[0].band; });
      list_items({task.begin(), end});
      cut_into_chunks(task[0].band, chunked.chunks);
      task = {end, task.end()};
    }
    const auto support = static_cast<int>(shape_.taps.support);
    for (const auto& [tile, e] : extents_) {
      const std::uint32_t row = e.slot * shape_.slot_rows + e.top % shape_.tile;
      chunked.slots.push_back(
          {{e.left, e.top, e.right - e.left + support, e.bottom - e.top + support},
           row * 2 * shape_.cell_line + e.left % shape_.tile});
    }
    return chunked;
  }

  void forget() { builder_.forget(); }

 private:
  // Chunks are made of whole blocks of 16 × 16 where they can be.
  static constexpr int block_bits = 4;

  // Of the first cells of a slot's footprints.
  struct Extent {
    std::uint32_t slot;
    int left = Grid::max_side, top = Grid::max_side, right = 0, bottom = 0;
  };

  std::span<const Footprint> footprints_of(Task stretches, std::size_t index) const {
    if (source_) return source_(stretches[index]);
    const Stretch& ahead = stretches[std::min(index + 8, stretches.size() - 1)];
    for (const std::uint32_t n : {0U, ahead.count / 2, ahead.count - 1})
      __builtin_prefetch(&geometry_.footprints[ahead.first + n]);
    return geometry_.footprints.subspan(stretches[index].first, stretches[index].count);
  }

  void list_items(Task stretches) {
    std::size_t total = 0;
    for (const Stretch& stretch : stretches) total += stretch.count;
    items_.resize(total);
    Item* item = items_.data();
    const std::uint32_t mask = shape_.tile - 1;
    const std::uint32_t base = stretches[0].band * shape_.kernels_per_band();
    Extent* held = nullptr;
    for (std::size_t s = 0; s < stretches.size(); ++s) {
      if (s == 0 || stretches[s].tile() != stretches[s - 1].tile()) {
        held = &extents_
                    .try_emplace(stretches[s].tile(),
                                 Extent{static_cast<std::uint32_t>(extents_.size())})
                    .first->second;
      }
      Extent e = *held;
      const std::uint32_t top = e.slot * shape_.slot_rows;
      std::uint32_t index = stretches[s].first;
      for (const Footprint& f : footprints_of(stretches, s)) {
        *item++ = {index++, static_cast<std::uint16_t>(f.x & mask),
                   static_cast<std::uint16_t>(top + (f.y & mask)), f.kernel - base};
        e = {e.slot, std::min(e.left, f.x), std::min(e.top, f.y), std::max(e.right, f.x),
             std::max(e.bottom, f.y)};
      }
      *held = e;
    }
  }

  void cut_into_chunks(std::uint32_t band, std::vector<Chunk>& chunks) {
    const auto total = static_cast<std::uint32_t>(items_.size());
    const std::uint32_t wanted = (total + shape_.chunk / 2) / shape_.chunk;
    std::vector<std::uint32_t> ends{total};
    if (wanted > 1) ends = sort_by_block(total / wanted);
    std::size_t first = 0;
    for (const std::size_t end : ends) {
      // One block can exceed a chunk; it is then cut into equal parts.
      for (std::size_t parts = (end - first + Shape::max_chunk - 1) / Shape::max_chunk; parts > 0;
           --parts) {
        const std::size_t count = (end - first) / parts;
        chunks.push_back(builder_.build(items_.span().subspan(first, count), band));
        first += count;
      }
    }
  }

  // Sorts the items into groups of blocks with about `target` each, and returns where those end.
  std::vector<std::uint32_t> sort_by_block(std::uint32_t target) {
    const auto block_of = [&](const Item& item) {
      return block_of_column_[item.x] + block_of_row_[item.y];
    };
    std::vector<std::uint32_t> blocks(extents_.size() * blocks_per_slot_);
    for (const Item& item : items_) ++blocks[block_of(item)];
    std::vector<std::uint32_t> next(1);
    for (std::uint32_t& block : blocks) {
      if (block > 0 && next.back() > 0 && next.back() + block / 2 > target) next.push_back(0);
      next.back() += block;
      block = static_cast<std::uint32_t>(next.size() - 1);
    }
    to_starts(next);
    sorted_.resize(items_.size());
    for (const Item& item : items_) sorted_[next[blocks[block_of(item)]]++] = item;
    std::swap(items_, sorted_);
    return next;
  }

  const Geometry& geometry_;
  const Shape& shape_;
  FootprintSource source_;
  ChunkBuilder builder_;
  std::vector<std::uint32_t> block_of_column_;
  std::vector<std::uint32_t> block_of_row_;
  std::uint32_t blocks_per_slot_;
  std::map<std::uint32_t, Extent> extents_;  // By tile.
  Buffer<Item> items_;
  Buffer<Item> sorted_;
};

Chunker::Chunker(const Geometry& geometry, const Shape& shape, FootprintSource source)
    : scratch_(std::make_unique<Scratch>(geometry, shape, std::move(source))) {}
Chunker::~Chunker() = default;
ChunkedTask Chunker::cut(Task task) { return scratch_->cut(task); }
void Chunker::forget() { scratch_->forget(); }

std::uint64_t ChunkedTask::entries() const {
  std::uint64_t count = 0;
  for (const Chunk& chunk : chunks) count += chunk.entry_taps.size();
  return count;
}

ChunkedTasks::ChunkedTasks(const Geometry& geometry, const Shape& shape,
                           std::span<const Task> tasks)
    : chunkers_(team_size()), tasks_(tasks.size()) {
  parallel_for(tasks.size(), [&](std::size_t index) {
    std::unique_ptr<Chunker>& chunker = chunkers_[thread_index()];
    if (!chunker) chunker = std::make_unique<Chunker>(geometry, shape);
    tasks_[index] = chunker->cut(tasks[index]);
  });
}

std::uint64_t ChunkedTasks::entries() const {
  std::uint64_t count = 0;
  for (const ChunkedTask& task : tasks_) count += task.entries();
  return count;
}

}  // namespace fringe::uv
