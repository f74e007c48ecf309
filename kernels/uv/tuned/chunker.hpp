// Cuts tasks into chunks, and works out from the coordinates alone how each is gathered and summed.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/uv/tuned/buckets.hpp"

namespace fringe::uv {

struct Chunk {
  // Values of a line that belong to another chunk get these, which follow a chunk's own entries.
  static constexpr std::size_t spare_entries = 32;

  std::uint32_t base_plane;   // The first of its band, which entry_taps count from.
  std::uint32_t first_plane;  // In use.
  std::uint32_t last_plane;
  std::span<const GatherLine> lines;
  std::span<const SizeClass> classes;
  std::span<const Strip> strips;
  std::span<const std::uint32_t> groups;
  std::span<const std::uint32_t> entry_taps;
};

struct Slot {
  Grid::Box box;        // Round its footprints, in the grid.
  std::uint32_t first;  // Where the thread's cells hold the box's corner.
};

struct ChunkedTask {
  std::uint32_t label;
  std::vector<Slot> slots;
  std::vector<Chunk> chunks;

  std::uint64_t entries() const;
};

// Gives a stretch's footprints, valid until the next call.
using FootprintSource = std::function<std::span<const Footprint>(const Stretch&)>;

// One thread's scratch space, and the arrays that its chunks point into.
class Chunker {
 public:
  // Without a source, footprints are looked up in `geometry`. Both references must stay valid.
  Chunker(const Geometry& geometry, const Shape& shape, FootprintSource source = {});
  ~Chunker();

  ChunkedTask cut(Task task);
  // Reuses the arrays of every task so far.
  void forget();

 private:
  class Scratch;
  std::unique_ptr<Scratch> scratch_;
};

// All tasks, cut by the whole team.
class ChunkedTasks {
 public:
  ChunkedTasks(const Geometry& geometry, const Shape& shape, std::span<const Task> tasks);

  const std::vector<ChunkedTask>& tasks() const { return tasks_; }
  std::uint64_t entries() const;

 private:
  std::vector<std::unique_ptr<Chunker>> chunkers_;
  std::vector<ChunkedTask> tasks_;
};

}  // namespace fringe::uv
