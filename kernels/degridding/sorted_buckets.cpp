// Sorts visibilities by band of w-planes and by tile, holds each cell's footprint in vector
// registers for all its kernels, and computes values that share a cell and a kernel once.
// Threads only read the grid, so they need no locks. Loses where the sorting costs more than one
// pass saves.
#include <optional>

#include "fringe/degridding.hpp"
#include "fringe/isa.hpp"
#include "kernels/uv/tuned/schedule.hpp"
#include "kernels/uv/tuned/workspace.hpp"

namespace fringe::degridding {
namespace {

template <class Real>
class SortedDegridder final : public Degridder {
 public:
  GridStorage storage() const override { return GridStorage::tiled; }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    chunked_.reset();
    taps_.reset();
    workspaces_.clear();
    geometry_ = geometry;
    loops_ = FRINGE_FOR_ISA(isa_named(settings.text("isa")), degridding_loops<Real>)();
    const uv::Shape& shape =
        shape_.emplace(uv::choose_shape(geometry, settings, loops_.slices.traits));
    const uv::Buckets buckets(geometry, shape, uv::Order::buckets);
    taps_.emplace(*geometry.kernels, buckets.planes(), shape.taps);
    chunked_.emplace(geometry_, shape, buckets.tasks());
    jobs_ = uv::each_alone(buckets.tasks().size());
    for (std::size_t thread = 0; thread < team_size(); ++thread)
      workspaces_.emplace_back(shape, loops_.slices);
  }

  void run(const Grid& grid, std::span<Complex> values) override {
    const std::vector<uv::ChunkedTask>& tasks = chunked_.value().tasks();
    uv::run_phase(jobs_, [&](std::size_t task, std::size_t next) {
      run_task(tasks[task], tasks[next].chunks[0], grid, values);
    });
  }

  std::optional<double> executed_flops() const override {
    return 8 *
           static_cast<double>(geometry_.kernels->taps_per_kernel() * chunked_.value().entries());
  }

  std::vector<Counter> counters() const override { return shape_.value().counters(); }

 private:
  void run_task(const uv::ChunkedTask& task, const uv::Chunk& next, const Grid& grid,
                std::span<Complex> values) {
    uv::Workspace<Real>& workspace = workspaces_[thread_index()];
    for (const uv::Slot& slot : task.slots) {
      workspace.patch(slot).for_each_part([&](const uv::Patch<Real>& part) {
        // Cells that no footprint reaches keep old values, and meet only taps of zero.
        const auto* from = reinterpret_cast<const Real*>(grid.cell<Real>(part.x, part.y));
        if (from != nullptr) loops_.fill(part.cells, from, grid.row_stride());
      });
    }
    for (const uv::Chunk& chunk : task.chunks) {
      const Real* entries = workspace.cleared_entries(chunk);
      workspace.convolve(chunk, &chunk == &task.chunks.back() ? next : (&chunk)[1], taps_.value(),
                         {values.data(), sizeof(Complex), chunk.lines});
      loops_.scatter(entries, chunk.entry_taps.size(), chunk.lines.data(), chunk.lines.size(),
                     reinterpret_cast<double*>(values.data()));
    }
  }

  Geometry geometry_;
  uv::DegriddingLoops<Real> loops_{};
  std::optional<uv::Shape> shape_;
  std::optional<uv::PaddedTable<Real>> taps_;
  std::optional<uv::ChunkedTasks> chunked_;
  uv::Phase jobs_;
  std::vector<uv::Workspace<Real>> workspaces_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(degridder<SortedDegridder>({
      .name = "sorted-buckets",
      .idea = "Sorted by w and tile, vectorised, each cell's footprint held in registers",
      .parameters = uv::shape_parameters(),
      .threaded = true,
      .dispatches_isa = true,
  }));
}

}  // namespace fringe::degridding
