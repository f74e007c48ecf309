// The kernels that give each baseline a thread.
#include "kernels/xengine/cuda/triangle.cuh"

namespace fringe::xengine {
namespace {

constexpr unsigned block_threads = 256;

__device__ std::size_t thread_number() {
  return std::size_t{blockIdx.x} * block_threads + threadIdx.x;
}

template <class AnyJob>
unsigned blocks_of(const AnyJob& job) {
  return gpu::blocks_for(job.channels * triangle(job.streams), block_threads);
}

template <class Sample, class Sum>
__global__ void correlate_baselines(Job<Sample, Sum> job) {
  const Place at = place_of(thread_number(), job.streams);
  if (at.channel >= job.channels) return;
  const gpu::Pair<Sample>* spectrum = job.samples + at.channel * job.channel_stride;
  gpu::Pair<decltype(Sample{} * Sample{})> sum{};
  for (int t = 0; t < job.spectra; ++t, spectrum += job.spectrum_stride)
    add_product(sum, spectrum[at.i], spectrum[at.j]);
  put(row_of(job, at.channel, at.j), at.i, at.j, {sum.re, sum.im}, job.adds);
}

__global__ void pack(const gpu::Pair<float>* squares, FloatJob job) {
  const Place at = place_of(thread_number(), job.streams);
  if (at.channel >= job.channels) return;
  const std::size_t side = job.streams;
  put(row_of(job, at.channel, at.j), at.i, at.j, squares[(at.channel * side + at.j) * side + at.i],
      job.adds);
}

}  // namespace

void launch_baselines(const FloatJob& job) {
  gpu::launch(correlate_baselines<float, float>, blocks_of(job), block_threads, 0, job);
}

void launch_baselines(const Int8Job& job) {
  gpu::launch(correlate_baselines<std::int8_t, std::int64_t>, blocks_of(job), block_threads, 0,
              job);
}

void launch_packing(const gpu::Pair<float>* squares, const FloatJob& job) {
  gpu::launch(pack, blocks_of(job), block_threads, 0, squares, job);
}

}  // namespace fringe::xengine
