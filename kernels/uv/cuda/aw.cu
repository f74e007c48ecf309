// Aw-projection with the convolutions in shared memory. Convolution is linear, so a group needs
// one: of the sum of its weighted w-kernels when gridding, and of the cells under it when
// degridding.
#include "kernels/common/cuda/arithmetic.cuh"
#include "kernels/uv/cuda/batch.hpp"

namespace fringe::uv::cuda {
namespace {

using gpu::warp_lanes;

constexpr int threads = 64;
constexpr int strip = 4;

// Calls put(row, column, sum of a[centre + o - b] · in[b]) for each output o. A thread makes a
// strip of outputs, and slides `a` through its registers, so two loads serve four products.
template <class Real, class Put>
__device__ __forceinline__ void convolve(const Pair<Real>* a, const Pair<Real>* in, int support,
                                         int centre, Put put) {
  const int strips = (support + strip - 1) / strip;
  for (int job = threadIdx.x; job < support * strips; job += threads) {
    const int row = job % support;
    const int column = job / support * strip;
    Pair<Real> sums[strip] = {};
    for (int j = max(0, centre + row - support + 1); j <= min(support - 1, centre + row); ++j) {
      const Pair<Real>* line = a + (centre + row - j) * support;
      const auto tap = [&](int i) { return i >= 0 && i < support ? line[i] : Pair<Real>{}; };
      Pair<Real> taps[strip];
      for (int k = 0; k + 1 < strip; ++k) taps[k] = tap(centre + column + k + 1);
#pragma unroll 4
      for (int i = 0; i < support; ++i) {
        for (int k = strip - 1; k > 0; --k) taps[k] = taps[k - 1];
        taps[0] = tap(centre + column - i);
        const Pair<Real> factor = in[j * support + i];
        for (int k = 0; k < strip; ++k) sums[k] = gpu::plus_product(sums[k], taps[k], factor);
      }
    }
    for (int k = 0; k < strip; ++k) {
      if (column + k < support) put(row, column + k, sums[k]);
    }
  }
}

// Calls visit(begin, end, corner) for each of the block's groups, with the product of its A-kernels
// in shared memory. Reversed, the product turns a convolution into its adjoint.
template <class Real, class Visit>
__device__ __forceinline__ void for_each_group(const Batch<Real>& batch, const Groups<Real>& groups,
                                               bool reversed, Visit visit) {
  Pair<Real>* product = gpu::dynamic_shared<Pair<Real>>();
  const int support = batch.support;
  const std::size_t taps = support * support;
  const std::size_t first = std::size_t{blockIdx.x} * Groups<Real>::per_block;
  Beams held{};
  for (std::size_t group = first; group < min(first + Groups<Real>::per_block, groups.count);
       ++group) {
    const std::uint32_t leader = groups.order[groups.starts[group]];
    if (groups.beams != nullptr) {
      __syncthreads();
      const Beams beams = groups.beams[leader];
      if (group == first || beams.first != held.first || beams.second != held.second) {
        convolve(groups.beam_taps + beams.first * taps, groups.beam_taps + beams.second * taps,
                 support, (support - 1) / 2, [&](int j, int i, Pair<Real> sum) {
                   product[reversed ? taps - 1 - (j * support + i) : j * support + i] = sum;
                 });
        __syncthreads();
      }
      held = beams;
    }
    visit(groups.starts[group], groups.starts[group + 1], batch.places[leader]);
  }
}

template <class Real>
__global__ void __launch_bounds__(threads) grid_groups(Batch<Real> batch, Groups<Real> groups) {
  const int support = batch.support;
  const int taps = support * support;
  Pair<Real>* product = gpu::dynamic_shared<Pair<Real>>();
  for_each_group(batch, groups, false, [&](std::uint32_t begin, std::uint32_t end, Place place) {
    const auto add = [&](int j, int i, Pair<Real> sum) {
      gpu::add_atomically(batch.window.at(place.x + i, place.y + j), gpu::conjugate(sum));
    };
    for (int tap = threadIdx.x; tap < taps; tap += threads) {
      Pair<Real> sum{};
      for (std::uint32_t n = begin; n < end; ++n) {
        const std::uint32_t index = groups.order[n];
        sum =
            gpu::plus_product(sum, batch.taps[std::size_t{batch.places[index].kernel} * taps + tap],
                              gpu::conjugate(gpu::convert<Real>(batch.values[index])));
      }
      if (groups.beams == nullptr) {
        add(tap / support, tap % support, sum);
      } else {
        product[taps + tap] = sum;
      }
    }
    if (groups.beams == nullptr) return;
    __syncthreads();
    convolve(product, product + taps, support, (support - 1) / 2, add);
  });
}

template <class Real>
__global__ void __launch_bounds__(threads) degrid_groups(Batch<Real> batch, Groups<Real> groups) {
  const int support = batch.support;
  const int taps = support * support;
  Pair<Real>* product = gpu::dynamic_shared<Pair<Real>>();
  for_each_group(batch, groups, true, [&](std::uint32_t begin, std::uint32_t end, Place place) {
    const Pair<Real>* cells = batch.window.at(place.x, place.y);
    std::size_t stride = batch.window.stride;
    if (groups.beams != nullptr) {
      Pair<Real>* seen = product + 2 * taps;
      for (int tap = threadIdx.x; tap < taps; tap += threads)
        product[taps + tap] = cells[tap / support * stride + tap % support];
      __syncthreads();
      convolve(product, product + taps, support, support / 2,
               [&](int j, int i, Pair<Real> sum) { seen[j * support + i] = sum; });
      __syncthreads();
      cells = seen;
      stride = support;
    }
    for (std::uint32_t n = begin + threadIdx.x / warp_lanes; n < end; n += threads / warp_lanes) {
      const std::uint32_t index = groups.order[n];
      const Pair<Real>* kernel = batch.taps + std::size_t{batch.places[index].kernel} * taps;
      Pair<Real> sum{};
      for (int tap = threadIdx.x % warp_lanes; tap < taps; tap += warp_lanes)
        sum = gpu::plus_product(sum, kernel[tap], cells[tap / support * stride + tap % support]);
      sum = gpu::sum_over_warp(sum);
      if (threadIdx.x % warp_lanes == 0) batch.values[index] = gpu::convert<double>(sum);
    }
  });
}

template <class Real>
void start(void (*kernel)(Batch<Real>, Groups<Real>), const Batch<Real>& batch,
           const Groups<Real>& groups) {
  gpu::launch(kernel, gpu::blocks_for(groups.count, Groups<Real>::per_block), threads,
              groups.beams == nullptr ? 0 : GroupKernels<Real>::shared_bytes(batch.support), batch,
              groups);
}

}  // namespace

template <class Real>
void GroupKernels<Real>::grid(const Batch<Real>& batch, const Groups<Real>& groups) {
  start(grid_groups<Real>, batch, groups);
}

template <class Real>
void GroupKernels<Real>::degrid(const Batch<Real>& batch, const Groups<Real>& groups) {
  start(degrid_groups<Real>, batch, groups);
}

template struct GroupKernels<float>;
template struct GroupKernels<double>;

}  // namespace fringe::uv::cuda
