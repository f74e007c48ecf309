// How a block of threads finds its tile of baselines, and streams the tile's samples through shared
// memory while it computes.
#pragma once

#include "kernels/xengine/cuda/instructions.cuh"
#include "kernels/xengine/cuda/triangle.cuh"

namespace fringe::xengine {

// A tile is `Tile::rows` streams i by `Tile::columns` streams j, where the first divides the
// second. A stage holds `Tile::depth` spectra, each as the rows' samples, the columns' and
// `Tile::padding` unused chunks. A `Tile::Chunk` is the `Tile::chunk_streams` samples that one copy
// moves.
template <class Tile>
struct Staging {
  using Chunk = typename Tile::Chunk;
  static constexpr int row_chunks = Tile::rows / Tile::chunk_streams;
  static constexpr int column_chunks = Tile::columns / Tile::chunk_streams;
  static constexpr int pitch = row_chunks + column_chunks + Tile::padding;
  static constexpr int stage_chunks = Tile::depth * pitch;
  static constexpr int tiles_per_square = Tile::columns / Tile::rows;

  __host__ __device__ static int squares_along(int streams) {
    return (streams + Tile::columns - 1) / Tile::columns;
  }

  // A channel's tiles are neighbours in the launch, so that they share its samples in the cache.
  template <class AnyJob>
  static void launch(void (*kernel)(AnyJob), const AnyJob& job) {
    const std::size_t tiles = triangle(squares_along(job.streams)) * tiles_per_square;
    gpu::launch(kernel, static_cast<unsigned>(tiles * job.channels), Tile::threads,
                sizeof(Chunk) * stage_chunks * Tile::stages, job);
  }

  // This block's first baseline.
  __device__ static Place corner(int streams) {
    const Place square = place_of(blockIdx.x / tiles_per_square, squares_along(streams));
    const int part = static_cast<int>(blockIdx.x % tiles_per_square);
    return {square.channel, square.i * Tile::columns + part * Tile::rows, square.j * Tile::columns};
  }

  // Calls use(stage) for each stage of the job in turn. What lies beyond the samples reads as zero.
  template <class AnyJob, class Use>
  __device__ __forceinline__ static void for_each_stage(const AnyJob& job, Place at,
                                                        const Use& use) {
    const auto* samples =
        reinterpret_cast<const Chunk*>(job.samples + at.channel * job.channel_stride);
    const int stride = job.spectrum_stride / Tile::chunk_streams;
    Chunk* const stages = gpu::dynamic_shared<Chunk>();
    const auto fetch = [&](int step) {
      const int first = step * Tile::depth;
      if (first < job.spectra) {
        Chunk* to = stages + step % Tile::stages * stage_chunks;
        const Chunk* from = samples + first * stride;
        const int left = job.spectra - first;
        copy_panel<row_chunks>(to, from, at.i / Tile::chunk_streams, stride, left);
        copy_panel<column_chunks>(to + row_chunks, from, at.j / Tile::chunk_streams, stride, left);
      }
      end_copy_group();
    };
    for (int step = 0; step < Tile::stages - 1; ++step) fetch(step);
    for (int step = 0; step * Tile::depth < job.spectra; ++step) {
      await_copies<Tile::stages - 2>();
      // Also frees the stage before this one, which the next copies overwrite.
      __syncthreads();
      fetch(step + Tile::stages - 1);
      use(stages + step % Tile::stages * stage_chunks);
    }
  }

 private:
  template <int width>
  __device__ __forceinline__ static void copy_panel(Chunk* to, const Chunk* from, int first_chunk,
                                                    int stride, int spectra) {
    constexpr int at_once = Tile::threads / width;
    static_assert(Tile::threads % width == 0 && Tile::depth % at_once == 0);
    const int chunk = static_cast<int>(threadIdx.x % width);
    const int first = static_cast<int>(threadIdx.x / width);
    const int left = first_chunk + chunk < stride ? spectra - first : 0;
    to += first * pitch + chunk;
    from += first * stride + first_chunk + chunk;
    FRINGE_UNROLL
    for (int t = 0; t < Tile::depth; t += at_once)
      copy_async(to + t * pitch, from + t * stride, t < left);
  }
};

}  // namespace fringe::xengine
