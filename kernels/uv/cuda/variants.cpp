// The CUDA gridders and degridders. Each is a strategy for the kernels that batch.hpp declares.
// They share a file because they share most of their compile time.
#include "fringe/error.hpp"
#include "kernels/uv/cuda/operator.hpp"
#include "kernels/uv/cuda/orders.hpp"
#include "kernels/uv/problem.hpp"

namespace fringe::uv::cuda {
namespace {

template <class T>
gpu::Array<T> on_device(const std::vector<T>& values) {
  return {std::span(values), "the order of one --batch"};
}

// Loses when gridding, because every tap is two atomic additions in the L2 cache.
template <class Real>
struct Direct : StrategyDefaults {
  Direct(const Geometry& /*geometry*/, const Settings& /*settings*/) {}
  void grid(const Batch<Real>& batch) const { SimpleKernels<Real>::grid_with_atomics(batch); }
  void degrid(const Batch<Real>& batch) const { SimpleKernels<Real>::degrid_directly(batch); }
};

// Needs no sorting. Loses where consecutive visibilities lie many cells apart.
template <class Real>
struct Tracks : StrategyDefaults {
  Tracks(const Geometry& /*geometry*/, const Settings& settings)
      : per_block(settings.integer("per_block")) {}
  void grid(const Batch<Real>& batch) const {
    SimpleKernels<Real>::grid_along_tracks(batch, per_block);
  }

  unsigned per_block;
};

// Loses because every tap reads and writes a cell in shared memory.
template <class Real>
struct Tiles : StrategyDefaults {
  Tiles(const Geometry& geometry, const Settings& settings) {
    const TileOrder made = order_by_tile(geometry, settings.integer("per_block"));
    order = on_device(made.order);
    tasks = on_device(made.tasks);
  }
  void grid(const Batch<Real>& batch) const {
    SimpleKernels<Real>::grid_in_tiles(batch, order.data(), tasks.data(), tasks.size());
  }

  gpu::Array<std::uint32_t> order;
  gpu::Array<Task> tasks;
};

// Loses at large supports, where a direct convolution's cost grows with the fourth power.
template <class Real>
struct Grouped : StrategyDefaults {
  static constexpr bool applies_beams = true;

  Grouped(const Geometry& geometry, const Settings& /*settings*/) {
    const GroupOrder made = order_by_group(geometry);
    order = on_device(made.order);
    starts = on_device(made.starts);
    if (geometry.beams != nullptr) add_beams(geometry, made);
    groups = {order.data(), starts.data(), starts.size() - 1, beams.data(), beam_taps.data()};
  }

  void add_beams(const Geometry& geometry, const GroupOrder& made) {
    const int support = geometry.kernels->support;
    if (GroupKernels<Real>::shared_bytes(support) > gpu::properties().shared_bytes) {
      throw InputError("Aw-kernels of support " + std::to_string(support) +
                       " do not fit in the GPU's shared memory; use a CPU variant");
    }
    beams = {geometry.beam_pairs.size(), "the A-kernels' numbers"};
    beams.upload(geometry.beam_pairs.data());
    beam_taps = device_copy<Real>(geometry.beams->taps, "the A-kernels");
    const auto pair_of = [&](std::size_t group) {
      return geometry.beam_pairs[made.order[made.starts[group]]];
    };
    double convolutions = 0;
    for (std::size_t group = 0; group + 1 < made.starts.size(); ++group) {
      const bool keeps_product =
          group % Groups<Real>::per_block != 0 && pair_of(group) == pair_of(group - 1);
      convolutions += keeps_product ? 1 : 2;
    }
    double products = 0;  // Along one axis.
    for (int out = 0; out < support; ++out) products += support - std::abs(out - support / 2);
    executed_flops = textbook_flops(geometry) + 8 * products * products * convolutions;
  }

  void grid(const Batch<Real>& batch) const { GroupKernels<Real>::grid(batch, groups); }
  void degrid(const Batch<Real>& batch) const { GroupKernels<Real>::degrid(batch, groups); }

  gpu::Array<std::uint32_t> order;
  gpu::Array<std::uint32_t> starts;
  gpu::Array<Beams> beams;
  gpu::Array<Pair<Real>> beam_taps;
  Groups<Real> groups;
};

// Loses on sparse coverage, where each visibility writes its whole footprint, and at supports that
// fill little of a patch.
template <class Real>
struct Sliding : StrategyDefaults {
  Sliding(const Geometry& geometry, const Settings& settings) {
    const KernelTable& table = *geometry.kernels;
    const int across = (table.support + max_patch - 1) / max_patch;
    const int patch = table.support <= 8 ? 8 : (table.support <= 15 * across ? 15 : 16);
    // A cell's visibilities are spread over a plane's kernels, so slices are whole planes, or else
    // as few parts of one as fit.
    const std::size_t fit = gpu::properties().shared_bytes / (sizeof(Pair<Real>) * patch * patch);
    const std::size_t plane = table.kernels_per_plane();
    const std::size_t parts = (plane + fit - 1) / fit;
    const auto slice =
        static_cast<unsigned>(parts == 1 ? std::min(fit / plane, table.plane_w.size()) * plane
                                         : (plane + parts - 1) / parts);
    const ColumnOrder made = order_by_column(geometry, patch, slice, settings.integer("per_block"));
    order = on_device(made.order);
    entries = on_device(made.entries);
    tasks = on_device(made.tasks);
    columns = {.order = order.data(),
               .entries = entries.data(),
               .tasks = tasks.data(),
               .task_count = tasks.size(),
               .patch = patch,
               .slice_kernels = slice,
               .turn = static_cast<unsigned>(settings.integer("per_warp")),
               .warps = static_cast<int>(settings.integer("warps"))};
    executed_flops = 8 * static_cast<double>(table.taps_per_kernel() * entries.size());
  }

  void grid(const Batch<Real>& batch) const { ColumnKernels<Real>::grid(batch, columns); }
  void degrid(const Batch<Real>& batch) const { ColumnKernels<Real>::degrid(batch, columns); }

  gpu::Array<std::uint32_t> order;
  gpu::Array<Entry> entries;
  gpu::Array<Task> tasks;
  Columns columns;
};

Parameter per_block(std::int64_t default_value) {
  return Parameter::power_of_two("per_block", default_value, 32, 1 << 20,
                                 "Visibilities that one block takes");
}

}  // namespace

FRINGE_REGISTER(registry) {
  OnDevice<Direct>::add_gridder(
      registry,
      {.name = "cuda-atomics", .idea = "An atomic addition to device memory for each tap"});
  OnDevice<Direct>::add_degridder(
      registry, {.name = "cuda-direct", .idea = "A warp for each visibility, in the file's order"});
  OnDevice<Tracks>::add_gridder(
      registry, {.name = "cuda-romein",
                 .idea = "Romein's scheme: each thread sums one cell in registers along a track",
                 .parameters = {per_block(256)}});
  OnDevice<Tiles>::add_gridder(registry, {.name = "cuda-tiles",
                                          .idea = "Sorted by tile, and summed in shared memory",
                                          .parameters = {per_block(1024)}});
  const VariantInfo aw{
      .name = "cuda-aw",
      .idea = "Convolves on the fly in shared memory, once for each cell and pair of A-kernels"};
  OnDevice<Grouped>::add_gridder(registry, aw);
  OnDevice<Grouped>::add_degridder(registry, aw);
  const VariantInfo columns{
      .name = "cuda-columns",
      .idea = "A w-plane in shared memory, and a footprint in registers that slides down columns",
      .parameters = {per_block(8192),
                     Parameter::power_of_two("per_warp", 128, 16, 1 << 16,
                                             "Visibilities that a warp takes at a time"),
                     Parameter::integer("warps", 32, 1, 32, "Most warps in a block")}};
  OnDevice<Sliding>::add_gridder(registry, columns);
  OnDevice<Sliding>::add_degridder(registry, columns);
}

}  // namespace fringe::uv::cuda
