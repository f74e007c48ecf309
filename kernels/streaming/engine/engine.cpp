#include "kernels/streaming/engine/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fringe::streaming {
namespace {

template <class Real>
SharedState<Real> shared_state_for(const Options& options, bool is_gridding, int grid_side,
                                   int support) {
  const Steps& steps = options.steps;
  const Loops<Real> loops =
      steps.simd ? FRINGE_FOR_ISA(options.isa, streaming_loops<Real>)() : plain_loops<Real>();
  TapTable<Real> taps(support, loops.lanes / 2, steps.row_pipeline);
  const auto patch_bytes =
      static_cast<double>(Patches<Real>::patch_bytes(taps, options.region_bits));
  double patches = storage_for(steps, is_gridding) == GridStorage::tiled ? 1 : 0;
  if (is_gridding && steps.private_grids) {
    const double regions = std::pow(((grid_side - support) >> options.region_bits) + 1, 2);
    patches = std::clamp(std::floor(options.private_bytes / patch_bytes), 1.0, regions);
  }
  const auto scratch_bytes = static_cast<double>(options.batch * Convolver<Real>::bytes_per_sample);
  const auto queue_bytes = Master::bytes_needed(options, !is_gridding);
  require_memory(
      static_cast<double>(options.workers) * (patches * patch_bytes + scratch_bytes) + queue_bytes,
      fmt::format("streaming with threads={} capacity={} batch={} bins={} window={} and private "
                  "grids of {:.0f} MB",
                  options.workers, options.capacity, options.batch, options.bins, options.window,
                  patches * patch_bytes / 1e6));
  return {options,
          is_gridding,
          loops,
          std::move(taps),
          static_cast<std::size_t>(patches),
          RowLocks(options.workers > 1)};
}

}  // namespace

GridStorage storage_for(const Steps& steps, bool is_gridding) {
  const bool uses_patches =
      (is_gridding && steps.private_grids) || steps.reuse || steps.row_pipeline || steps.simd;
  return uses_patches ? GridStorage::tiled : GridStorage::dense;
}

template <class Real>
Engine<Real>::Engine(const Options& options, bool is_gridding, int grid_side, int support)
    : grid_side_(grid_side),
      shared_(shared_state_for<Real>(options, is_gridding, grid_side, support)),
      master_(options, !is_gridding),
      workers_(options.workers) {
  for (auto& worker : workers_) worker = std::make_unique<Convolver<Real>>(shared_);
}

template <class Real>
Statistics Engine<Real>::grid(Stream& stream, Grid& grid) {
  shared_.output = &grid;
  return run(stream, {});
}

template <class Real>
Statistics Engine<Real>::degrid(Stream& stream, const Grid& grid, const Sink& sink) {
  shared_.input = &grid;
  return run(stream, sink);
}

template <class Real>
Statistics Engine<Real>::run(Stream& stream, const Sink& sink) {
  std::vector<Worker*> workers;
  for (const auto& worker : workers_) {
    if (shared_.is_gridding) worker->restart();
    workers.push_back(worker.get());
  }
  return master_.run(stream, workers, sink);
}

template class Engine<float>;
template class Engine<double>;

}  // namespace fringe::streaming
