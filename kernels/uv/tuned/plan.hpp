// Cuts tasks into chunks, and works out from the coordinates alone how each is gathered and summed.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/uv/tuned/buckets.hpp"
#include "kernels/uv/tuned/inner_loops.hpp"

namespace fringe::uv {

struct Chunk {
  // Values of a line that belong to another chunk get these, which follow a chunk's own entries.
  static constexpr std::size_t spare_entries = 32;

  std::uint32_t base_plane;   // The first of its band, which entry_taps count from.
  std::uint32_t first_plane;  // In use.
  std::uint32_t last_plane;
  std::span<const GatherLine> lines;
  std::span<const RunGroup> groups;
  std::span<const Strip> strips;
  std::span<const std::uint32_t> runs;
  std::span<const std::uint32_t> entry_taps;
};

struct Slot {
  Grid::Box box;        // Round its footprints, in the grid.
  std::uint32_t first;  // Where the thread's cells hold the box's corner.
};

struct TaskPlan {
  std::uint32_t label;
  std::vector<Slot> slots;
  std::vector<Chunk> chunks;

  std::uint64_t entries() const;
};

// Gives a stretch's footprints, valid until the next call.
using FootprintSource = std::function<std::span<const Footprint>(const Stretch&)>;

// One thread's scratch space, and the arrays that its plans point into.
class Planner {
 public:
  // Without a source, footprints are looked up in `geometry`. Both references must stay valid.
  Planner(const Geometry& geometry, const Shape& shape, FootprintSource source = {});
  ~Planner();

  TaskPlan plan(Task task);
  // Reuses the arrays of every plan so far.
  void forget();

 private:
  class Scratch;
  std::unique_ptr<Scratch> scratch_;
};

// The plans of all tasks, made by the whole team.
class Plan {
 public:
  Plan(const Geometry& geometry, const Shape& shape, std::span<const Task> tasks);

  const std::vector<TaskPlan>& tasks() const { return tasks_; }
  std::uint64_t entries() const;

 private:
  std::vector<std::unique_ptr<Planner>> planners_;
  std::vector<TaskPlan> tasks_;
};

}  // namespace fringe::uv
