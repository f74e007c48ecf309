// Places in the triangle of baselines.
#pragma once

#include <cmath>

#include "device/cuda/launch.cuh"
#include "kernels/xengine/cuda/launchers.hpp"

namespace fringe::xengine {

__host__ __device__ constexpr std::size_t triangle(std::size_t side) {
  return side * (side + 1) / 2;
}

struct Place {
  int channel;
  int i;
  int j;
};

// Inverts index = channel · triangle(side) + triangle(j) + i.
template <class Index>
__device__ Place place_of(Index index, int side) {
  const auto each = static_cast<Index>(triangle(side));
  const Index rest = index % each;
  const int j = static_cast<int>((sqrt(8.0 * static_cast<double>(rest) + 1) - 1) / 2);
  return {static_cast<int>(index / each), static_cast<int>(rest - triangle(j)), j};
}

// The baselines (0, j) to (j, j).
template <class Sample, class Sum>
__device__ gpu::Pair<Sum>* row_of(const Job<Sample, Sum>& job, int channel, int j) {
  return job.visibilities + channel * triangle(job.streams) + triangle(j);
}

// Fused multiply-adds leave a residue in an autocorrelation's imaginary part, which is dropped.
template <class Sum>
__device__ void put(gpu::Pair<Sum>* row, int i, int j, gpu::Pair<Sum> sum, bool adds) {
  if (i > j) return;
  if (i == j) sum.im = 0;
  if (adds) sum = {sum.re + row[i].re, sum.im + row[i].im};
  row[i] = sum;
}

// sum += a · conj(b)
template <class Partial, class Sample>
__device__ void add_product(gpu::Pair<Partial>& sum, gpu::Pair<Sample> a, gpu::Pair<Sample> b) {
  sum.re += a.re * b.re;
  sum.re += a.im * b.im;
  sum.im += a.im * b.re;
  sum.im -= a.re * b.im;
}

}  // namespace fringe::xengine
