// Sorts visibilities by tile and w-plane, sums each cell's in vector registers, and keeps only a
// slice of the kernel table in use at a time. Threads sum into private tiles, and lock a tile of
// the sparse grid only to add a finished one. Loses where the data are gridded once with a tiny
// kernel, because the sorting then costs more than it saves.
#include <algorithm>
#include <array>
#include <optional>

#include "fringe/gridding.hpp"
#include "fringe/isa.hpp"
#include "kernels/gridding/tuned/tile_accumulator.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

using Task = std::span<const Chunk>;

// Chunks of one tile, cut small enough that the array's dense core keeps every thread busy, and
// ordered so that the smallest come last.
std::vector<Task> make_tasks(const Plan& plan, std::size_t threads) {
  const std::size_t limit = threads == 1 ? plan.entries() : plan.entries() / (32 * threads);
  std::vector<std::pair<std::size_t, Task>> sized;
  for (auto first = plan.chunks().begin(); first != plan.chunks().end();) {
    auto last = first;
    std::size_t entries = 0;
    while (last != plan.chunks().end() && last->x == first->x && last->y == first->y &&
           entries <= limit) {
      entries += (last++)->entry_taps.size();
    }
    sized.emplace_back(entries, Task(first, last));
    first = last;
  }
  std::ranges::stable_sort(sized, std::greater{}, [](const auto& task) { return task.first; });
  std::vector<Task> tasks;
  for (const auto& [entries, task] : sized) tasks.push_back(task);
  return tasks;
}

// Sharing a run halves the additions to the tile. A shift to the right is free where the rows have
// padding, but unaligns the loads, which costs most when a vector is a whole cache line. A shift
// down costs one more row.
TapLayout choose_layout(const KernelTable& kernels, int lanes, std::size_t real_bytes,
                        const std::string& block) {
  const bool has_padding = TapLayout::max_block_width(kernels.support, lanes) > 1;
  if (block != "auto")
    return {kernels, lanes, block.front() == '2' && has_padding ? 2 : 1,
            block.back() == '2' ? 2 : 1};
  const bool down = kernels.support >= 12 && (!has_padding || lanes * real_bytes == 64);
  return {kernels, lanes, has_padding && !down ? 2 : 1, down ? 2 : 1};
}

template <class Real>
class SortedBuckets final : public Gridder {
 public:
  GridStorage storage() const override { return GridStorage::tiled; }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    const InnerLoops<Real> loops =
        FRINGE_FOR_ISA(isa_named(settings.text("isa")), gridding_loops<Real>)();
    const auto tile_side = static_cast<int>(settings.integer("tile"));
    const int support = geometry.kernels->support;
    const Buckets buckets(geometry, tile_side);
    const TapLayout layout =
        choose_layout(*geometry.kernels, loops.lanes, sizeof(Real), settings.text("block"));
    const auto vectors = static_cast<int>(settings.integer("vectors"));
    table_.emplace(*geometry.kernels, buckets.planes(), layout);
    plan_.emplace(geometry, buckets,
                  Plan::Options{static_cast<int>(settings.integer("chunk")),
                                TileAccumulator<Real>::row_pitch(layout, tile_side), layout});
    tasks_ = make_tasks(*plan_, team_size());
    accumulators_.clear();
    accumulators_.resize(team_size());
#pragma omp parallel
    accumulators_[thread_index()].emplace(loops, *table_, tile_side,
                                          vectors > 0 ? vectors : loops.usual_vectors);
    const auto entries = static_cast<double>(plan_->entries());
    flops_ = 8.0 * support * support * entries +
             2 * (static_cast<double>(geometry.footprints.size()) - entries);
  }

  void run(std::span<const Complex> values, Grid& grid) override {
    values = at_least_one_line(values);
    parallel_for(tasks_.size(), [&](std::size_t index) {
      TileAccumulator<Real>& accumulator = *accumulators_[thread_index()];
      const Task task = tasks_[index];
      for (std::size_t chunk = 0; chunk < task.size(); ++chunk) {
        accumulator.add(task[chunk], task[std::min(chunk + 1, task.size() - 1)], values);
      }
      accumulator.drain(task, grid, locks_);
    });
  }

  std::optional<double> executed_flops() const override { return flops_; }

  std::vector<Stage> stages(std::span<const Complex> given) override {
    return {{"gather", [this, given] {
               const std::span<const Complex> values = at_least_one_line(given);
               parallel_for(tasks_.size(), [&](std::size_t index) {
                 for (const Chunk& chunk : tasks_[index])
                   accumulators_[thread_index()]->gather(chunk, values);
               });
             }}};
  }

 private:
  std::span<const Complex> at_least_one_line(std::span<const Complex> values) {
    if (values.size() >= padded_.size()) return values;
    std::ranges::copy(values, padded_.begin());
    return padded_;
  }

  std::optional<PaddedTable<Real>> table_;
  std::optional<Plan> plan_;
  std::vector<Task> tasks_;
  std::vector<std::optional<TileAccumulator<Real>>> accumulators_;
  TileLocks locks_;
  std::array<Complex, GatherLine::width> padded_{};
  double flops_ = 0;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(gridder<SortedBuckets>({
      .name = "sorted-buckets",
      .idea = "Sorted by tile and w-plane, vectorised, private tiles on a sparse grid",
      .parameters =
          {Parameter::power_of_two("tile", 256, 16, 1024, "Side of a bucket's tile, in cells"),
           Parameter::integer("chunk", 4096, 16, Plan::max_chunk_size,
                              "Visibilities taken through the kernel rows together"),
           Parameter::choice("block", {"auto", "1x1", "2x1", "1x2", "2x2"},
                             "Columns and rows of cells that are summed as one"),
           Parameter::integer("vectors", 0, 0, 12,
                              "Most vectors of cells summed in registers at once; 0 chooses")},
      .threaded = true,
      .dispatches_isa = true,
  }));
}

}  // namespace fringe::gridding
