// The X-engine's device kernels. Each launcher starts work and does not wait for it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/cuda/pair.hpp"

namespace fringe::xengine {

// One block of an integration, in device memory. It has at most block_spectra<Sample> spectra.
template <class Sample, class Sum>
struct Job {
  const gpu::Pair<Sample>* samples;  // The block's first spectrum in channel 0.
  std::size_t channel_stride;        // In samples.
  int spectrum_stride;
  int streams;
  int channels;
  int spectra;
  gpu::Pair<Sum>* visibilities;
  bool adds;  // To what is there, instead of replacing it.
};
using FloatJob = Job<float, float>;
using Int8Job = Job<std::int8_t, std::int64_t>;

void launch_baselines(const FloatJob& job);
void launch_baselines(const Int8Job& job);
void launch_tiles(const FloatJob& job);

// The tensor kernel loads this many streams at once.
constexpr int tensor_alignment = 8;
// REQUIRES: job.spectrum_stride is a multiple of tensor_alignment.
void launch_tensor(const Int8Job& job);
// Copies `count` spectra of `streams` samples each to places `stride` samples apart.
void launch_padding(const gpu::Pair<std::int8_t>* from, std::size_t count, int streams,
                    gpu::Pair<std::int8_t>* to, int stride);

// Takes the job's sums from the upper triangles of column-major squares, one for each channel.
void launch_packing(const gpu::Pair<float>* squares, const FloatJob& job);

}  // namespace fringe::xengine
