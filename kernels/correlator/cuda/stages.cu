#include "device/cuda/launch.cuh"
#include "kernels/correlator/cuda/launchers.hpp"

namespace fringe::correlator::cuda {
namespace {

using Value = gpu::Pair<float>;
constexpr int block_threads = 256;
constexpr int tile_side = 32;

__device__ std::size_t thread_number() {
  return static_cast<std::size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ Value turned(Value value, double turns) {
  float sine = 0;
  float cosine = 0;
  sincosf(6.283185307179586F * static_cast<float>(turns - rint(turns)), &sine, &cosine);
  return {value.re * cosine - value.im * sine, value.re * sine + value.im * cosine};
}

__device__ Value sample_of(const Batch& batch, const ParcelPart& part, std::int64_t sample) {
  const Packing& packing = part.packing;
  if (sample < part.samples.first || sample >= part.samples.end) return {0, 0};
  if (packing.frame_samples > 0) {
    const std::int64_t frame = (sample - packing.recorded.first) / packing.frame_samples;
    if (batch.parcel[part.flags_at + frame - part.frames.first] == 0) return {0, 0};
  }
  const auto level = [&](std::size_t code) {
    const std::size_t bit = code * packing.bits;
    const int codes = 1 << packing.bits;
    const std::uint8_t* const bytes = batch.parcel + part.codes_at + bit / 8;
    const int stored = packing.bits > 8 ? bytes[0] | bytes[1] << 8 : bytes[0] >> bit % 8;
    return batch.levels[codes + (stored & (codes - 1))];
  };
  const std::size_t n = sample - part.samples.first;
  return batch.is_complex ? Value{level(2 * n), level(2 * n + 1)} : Value{level(n), 0};
}

__global__ void unpack(Batch batch, float* blocks) {
  const std::size_t at = thread_number();
  const std::size_t row = at / batch.length;
  if (row >= batch.row_count) return;
  Value value{0, 0};
  if (row < batch.filled_rows) {
    const Row& start = batch.rows[row];
    const int n = static_cast<int>(at - row * batch.length);
    value = sample_of(batch, batch.parts[row % batch.streams], start.sample + n);
    if (batch.has_fringes)
      value = turned(value,
                     start.turns.constant + n * (start.turns.linear + n * start.turns.quadratic));
  }
  if (batch.has_real_fft) {
    blocks[at] = value.re;
  } else {
    reinterpret_cast<Value*>(blocks)[at] = value;
  }
}

// Through a tile in shared memory, so that neighbouring threads both read and write neighbours.
__global__ void turn_corner(Batch batch, const Value* spectra, int pitch, Value* out) {
  constexpr int tile_pitch = tile_side + 1;
  Value* const tile = gpu::dynamic_shared<Value>();
  const unsigned across = gpu::blocks_for(batch.channels, tile_side);
  const std::size_t first_row = static_cast<std::size_t>(blockIdx.x / across) * tile_side;
  const int first_channel = static_cast<int>(blockIdx.x % across) * tile_side;
  const int x = static_cast<int>(threadIdx.x);
  for (unsigned y = threadIdx.y; y < tile_side; y += blockDim.y) {
    const std::size_t row = first_row + y;
    const int channel = first_channel + x;
    if (row >= batch.row_count || channel >= batch.channels) continue;
    Value value = spectra[row * pitch + channel];
    if (batch.has_delays && row < batch.filled_rows) {
      const int bin = channel < (batch.length + 1) / 2 ? channel : channel - batch.length;
      value = turned(value, batch.rows[row].fraction * bin / batch.length);
    }
    tile[y * tile_pitch + x] = value;
  }
  __syncthreads();
  for (unsigned y = threadIdx.y; y < tile_side; y += blockDim.y) {
    const std::size_t row = first_row + x;
    const int channel = first_channel + static_cast<int>(y);
    if (row < batch.row_count && channel < batch.channels)
      out[channel * batch.row_count + row] = tile[x * tile_pitch + y];
  }
}

__global__ void accumulate(const Value* visibilities, std::size_t streams, std::size_t split,
                           std::size_t count, gpu::Pair<double>* sums) {
  const std::size_t at = thread_number();
  if (at >= count) return;
  std::size_t from = at;
  if (split > 0) {
    const std::size_t j = split + at / split % (streams - split);
    from = at / split / (streams - split) * (streams * (streams + 1) / 2) + j * (j + 1) / 2 +
           at % split;
  }
  const Value term = visibilities[from];
  const gpu::Pair<double> sum = sums[at];
  sums[at] = {sum.re + term.re, sum.im + term.im};
}

}  // namespace

void launch_unpacking(const Batch& batch, float* blocks) {
  gpu::launch(unpack, gpu::blocks_for(batch.row_count * batch.length, block_threads), block_threads,
              0, batch, blocks);
}

void launch_corner_turn(const Batch& batch, const Value* spectra, int pitch, Value* out) {
  gpu::launch(
      turn_corner,
      gpu::blocks_for(batch.row_count, tile_side) * gpu::blocks_for(batch.channels, tile_side),
      dim3(tile_side, block_threads / tile_side), sizeof(Value) * tile_side * (tile_side + 1),
      batch, spectra, pitch, out);
}

void launch_accumulation(const Value* visibilities, int streams, int split, std::size_t count,
                         gpu::Pair<double>* sums) {
  gpu::launch(accumulate, gpu::blocks_for(count, block_threads), block_threads, 0, visibilities,
              static_cast<std::size_t>(streams), static_cast<std::size_t>(split), count, sums);
}

}  // namespace fringe::correlator::cuda
