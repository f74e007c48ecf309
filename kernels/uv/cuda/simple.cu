// The kernels that read their taps from the table in device memory, and the copying of tiles.
#include "kernels/common/cuda/arithmetic.cuh"
#include "kernels/uv/cuda/batch.hpp"

namespace fringe::uv::cuda {
namespace {

using gpu::warp_lanes;

constexpr int threads = max_patch * max_patch;
constexpr int warps = threads / warp_lanes;

template <class Real>
__global__ void copy_tiles(Window<Real> window, const Corner* tiles, Pair<Real>* packed,
                           bool takes) {
  const Corner tile = tiles[blockIdx.x];
  for (int n = threadIdx.x; n < tile_cells; n += threads) {
    Pair<Real>& cell = *window.at(tile.x + n % tile_side, tile.y + n / tile_side);
    Pair<Real>& copy = packed[std::size_t{blockIdx.x} * tile_cells + n];
    if (takes) copy = cell;
    cell = takes ? Pair<Real>{} : copy;
  }
}

// A warp for each visibility, and a lane for each tap.
template <class Real, bool grids>
__global__ void visit_taps(Batch<Real> batch) {
  const std::size_t n = std::size_t{blockIdx.x} * warps + threadIdx.x / warp_lanes;
  if (n >= batch.count) return;
  const Place place = batch.places[n];
  const int taps = batch.support * batch.support;
  const Pair<Real>* kernel = batch.taps + std::size_t{place.kernel} * taps;
  Pair<Real> value = grids ? gpu::convert<Real>(batch.values[n]) : Pair<Real>{};
  for (int tap = threadIdx.x % warp_lanes; tap < taps; tap += warp_lanes) {
    Pair<Real>* cell =
        batch.window.at(place.x + tap % batch.support, place.y + tap / batch.support);
    if constexpr (grids) {
      gpu::add_atomically(cell, gpu::plus_product({}, gpu::conjugate(kernel[tap]), value));
    } else {
      value = gpu::plus_product(value, kernel[tap], *cell);
    }
  }
  if constexpr (!grids) {
    value = gpu::sum_over_warp(value);
    if (threadIdx.x % warp_lanes == 0) batch.values[n] = gpu::convert<double>(value);
  }
}

constexpr int patches_across(int support) { return (support + max_patch - 1) / max_patch; }

// The corner of this block's patch within a kernel.
__device__ Corner patch_corner(int support) {
  const int across = patches_across(support);
  return {static_cast<int>(blockIdx.y % across * max_patch),
          static_cast<int>(blockIdx.y / across * max_patch)};
}

// A thread owns the cells whose coordinates modulo 16 are its own, so it has one in every patch.
// Calls add(x, y, conjugated tap, value) if a tap of visibility n lies on it.
template <class Real, class Add>
__device__ __forceinline__ void visit_own_cell(const Batch<Real>& batch, Corner patch,
                                               std::size_t n, Add add) {
  const Place place = batch.places[n];
  const int i = patch.x + static_cast<int>((threadIdx.x - place.x) % max_patch);
  const int j = patch.y + static_cast<int>((threadIdx.x / max_patch - place.y) % max_patch);
  if (i >= batch.support || j >= batch.support) return;
  const Pair<Real> tap =
      batch.taps[(std::size_t{place.kernel} * batch.support + j) * batch.support + i];
  add(place.x + i, place.y + j, gpu::conjugate(tap), gpu::convert<Real>(batch.values[n]));
}

template <class Real>
__global__ void follow_tracks(Batch<Real> batch, unsigned per_block) {
  const Corner patch = patch_corner(batch.support);
  const std::size_t begin = std::size_t{blockIdx.x} * per_block;
  const std::size_t end = min(begin + per_block, batch.count);
  Corner held{-1, -1};
  Pair<Real> sum{};
  for (std::size_t n = begin; n < end; ++n) {
    visit_own_cell(batch, patch, n, [&](int x, int y, Pair<Real> tap, Pair<Real> value) {
      if (x != held.x || y != held.y) {
        if (held.x >= 0) gpu::add_atomically(batch.window.at(held.x, held.y), sum);
        held = {x, y};
        sum = {};
      }
      sum = gpu::plus_product(sum, tap, value);
    });
  }
  if (held.x >= 0) gpu::add_atomically(batch.window.at(held.x, held.y), sum);
}

// No thread touches another's cells, so there is no barrier.
template <class Real>
__global__ void fill_tiles(Batch<Real> batch, const std::uint32_t* order, const Task* tasks) {
  constexpr int side = tile_side + max_patch;
  Pair<Real>* sums = gpu::dynamic_shared<Pair<Real>>();
  const Task task = tasks[blockIdx.x];
  const Place first = batch.places[order[task.begin]];
  const Corner patch = patch_corner(batch.support);
  const Corner corner{first.x / tile_side * tile_side + patch.x,
                      first.y / tile_side * tile_side + patch.y};
  const auto for_own_cells = [&](auto visit) {
    for (int y = threadIdx.x / max_patch; y < side; y += max_patch) {
      for (int x = threadIdx.x % max_patch; x < side; x += max_patch) visit(x, y);
    }
  };
  for_own_cells([&](int x, int y) { sums[y * side + x] = {}; });
  for (std::uint32_t n = task.begin; n < task.end; ++n) {
    visit_own_cell(batch, patch, order[n], [&](int x, int y, Pair<Real> tap, Pair<Real> value) {
      Pair<Real>& sum = sums[(y - corner.y) * side + x - corner.x];
      sum = gpu::plus_product(sum, tap, value);
    });
  }
  for_own_cells([&](int x, int y) {
    const Pair<Real> sum = sums[y * side + x];
    if (sum.re != 0 || sum.im != 0)
      gpu::add_atomically(batch.window.at(corner.x + x, corner.y + y), sum);
  });
}

dim3 for_each_patch(std::size_t jobs, int support) {
  return {static_cast<unsigned>(jobs),
          static_cast<unsigned>(patches_across(support) * patches_across(support))};
}

}  // namespace

template <class Real>
void SimpleKernels<Real>::take_tiles(Window<Real> window, const Corner* tiles, std::size_t count,
                                     Pair<Real>* packed) {
  gpu::launch(copy_tiles<Real>, count, threads, 0, window, tiles, packed, true);
}

template <class Real>
void SimpleKernels<Real>::put_tiles(Window<Real> window, const Corner* tiles, std::size_t count,
                                    Pair<Real>* packed) {
  gpu::launch(copy_tiles<Real>, count, threads, 0, window, tiles, packed, false);
}

template <class Real>
void SimpleKernels<Real>::grid_with_atomics(const Batch<Real>& batch) {
  gpu::launch(visit_taps<Real, true>, gpu::blocks_for(batch.count, warps), threads, 0, batch);
}

template <class Real>
void SimpleKernels<Real>::degrid_directly(const Batch<Real>& batch) {
  gpu::launch(visit_taps<Real, false>, gpu::blocks_for(batch.count, warps), threads, 0, batch);
}

template <class Real>
void SimpleKernels<Real>::grid_along_tracks(const Batch<Real>& batch, unsigned per_block) {
  gpu::launch(follow_tracks<Real>,
              for_each_patch(gpu::blocks_for(batch.count, per_block), batch.support), threads, 0,
              batch, per_block);
}

template <class Real>
void SimpleKernels<Real>::grid_in_tiles(const Batch<Real>& batch, const std::uint32_t* order,
                                        const Task* tasks, std::size_t task_count) {
  constexpr std::size_t side = tile_side + max_patch;
  gpu::launch(fill_tiles<Real>, for_each_patch(task_count, batch.support), threads,
              side * side * sizeof(Pair<Real>), batch, order, tasks);
}

template struct SimpleKernels<float>;
template struct SimpleKernels<double>;

}  // namespace fringe::uv::cuda
