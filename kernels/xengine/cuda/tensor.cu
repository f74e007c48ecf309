// int8 correlation on tensor cores, straight from the input's order.
//
// A transposing load of 16-bit elements lines up each stream's bytes as re, im, re, im over time.
// The dot product of two such rows is the real part of their visibility. The imaginary part needs
// -im_j, re_j as its second row, but -(-128) is no int8. So it gets ~im_j = -im_j - 1 instead, and
// the sum of re_i is added back at the end.
#include "kernels/xengine/cuda/staging.cuh"

namespace fringe::xengine {
namespace {

constexpr int fragment_side = 16;

// Rows and columns are counted in warps, and a warp's in fragments.
template <int warps_i_, int warps_j, int warp_rows_, int warp_columns_, int depth_, int stages_,
          int blocks_>
struct TensorTile {
  struct alignas(16) Chunk {
    std::array<gpu::Pair<std::int8_t>, tensor_alignment> samples;
  };
  static constexpr int chunk_streams = tensor_alignment;
  // An odd pitch puts the 8 spectra of a load in different banks.
  static constexpr int padding = 1;
  static constexpr int warps_i = warps_i_;
  static constexpr int warp_rows = warp_rows_;
  static constexpr int warp_columns = warp_columns_;
  static constexpr int rows = warps_i * warp_rows * fragment_side;
  static constexpr int columns = warps_j * warp_columns * fragment_side;
  static constexpr int depth = depth_;
  static constexpr int stages = stages_;
  static constexpr int threads = warps_i * warps_j * gpu::warp_lanes;
  static constexpr int resident_blocks = blocks_;
};

template <class Tile>
struct WarpSums {
  static constexpr int rows = Tile::warp_rows;
  static constexpr int columns = Tile::warp_columns;

  // The real parts' columns, and then the imaginary parts'.
  WarpProducts<rows, 2 * columns> products{};
  // This lane's share of the sum of re_i, for each 8 rows.
  std::array<int, 2 * rows> corrections{};

  // Adds 16 spectra. The arguments are this lane's addresses for the first fragments.
  __device__ __forceinline__ void add(const typename Tile::Chunk* of_rows,
                                      const typename Tile::Chunk* of_columns) {
    std::array<Fragment, rows> a;
    std::array<Fragment, 2 * columns> b;
    FRINGE_UNROLL
    for (int n = 0; n < columns; ++n) {
      b[n] = load_fragment(of_columns + 2 * n);
      FRINGE_UNROLL
      for (int w = 0; w < 4; ++w) b[columns + n][w] = swap_parts(b[n][w]) ^ 0x00ff00ffU;
    }
    FRINGE_UNROLL
    for (int m = 0; m < rows; ++m) {
      a[m] = load_fragment(of_rows + 2 * m);
      FRINGE_UNROLL
      for (int w = 0; w < 4; ++w)
        corrections[2 * m + w % 2] = add_real_parts(a[m][w], corrections[2 * m + w % 2]);
    }
    add_products(a, b, products);
  }

  // `first` is the first baseline of this lane's products.
  __device__ __forceinline__ void store(const Int8Job& job, Place first) const {
    FRINGE_UNROLL
    for (int n = 0; n < 4 * columns; ++n) {
      const int j = first.j + n / 2 * 8 + n % 2;
      if (j >= job.streams) continue;
      gpu::Pair<std::int64_t>* row = row_of(job, first.channel, j) + first.i;
      FRINGE_UNROLL
      for (int m = 0; m < 2 * rows; ++m) {
        const int k = m % 2 * 2 + n % 2;
        gpu::Pair<std::int64_t> sum{products[m / 2][n / 2][k],
                                    products[m / 2][2 * columns + n / 2][k] + corrections[m]};
        if (8 * m > j - first.i) continue;
        if (job.adds) sum = {sum.re + row[8 * m].re, sum.im + row[8 * m].im};
        store_once(row + 8 * m, sum);
      }
    }
  }
};

template <class Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    correlate_on_tensor_cores(Int8Job job) {
  using Stages = Staging<Tile>;
  constexpr int warp_rows = Tile::warp_rows * fragment_side;
  constexpr int warp_columns = Tile::warp_columns * fragment_side;
  const Place corner = Stages::corner(job.streams);
  const int lane = static_cast<int>(threadIdx.x % gpu::warp_lanes);
  const int warp = static_cast<int>(threadIdx.x / gpu::warp_lanes);
  const int row = warp % Tile::warps_i * warp_rows;
  const int column = warp / Tile::warps_i * warp_columns;
  const int i = corner.i + row;
  const int j = corner.j + column;
  const bool has_work = i < j + warp_columns && max(i, j) < job.streams;
  const int lane_chunk = (lane % 8 + lane / 16 * 8) * Stages::pitch + lane / 8 % 2;

  WarpSums<Tile> sums;
  Stages::for_each_stage(job, corner, [&](const typename Tile::Chunk* stage) {
    if (!has_work) return;
    FRINGE_UNROLL
    for (int t = 0; t < Tile::depth; t += fragment_side) {
      const auto* spectra = stage + t * Stages::pitch + lane_chunk;
      sums.add(spectra + row / tensor_alignment,
               spectra + Stages::row_chunks + column / tensor_alignment);
    }
  });
  if (!has_work) return;

  FRINGE_UNROLL
  for (int m = 0; m < 2 * Tile::warp_rows; ++m) {
    sums.corrections[m] += __shfl_xor_sync(gpu::whole_warp, sums.corrections[m], 1);
    sums.corrections[m] += __shfl_xor_sync(gpu::whole_warp, sums.corrections[m], 2);
  }
  sums.store(job, {corner.channel, i + lane / 4, j + lane % 4 * 2});
}

template <class Tile>
void launch_on(const Int8Job& job) {
  Staging<Tile>::launch(correlate_on_tensor_cores<Tile>, job);
}

constexpr unsigned padding_threads = 256;

__global__ void pad(const gpu::Pair<std::int8_t>* from, std::size_t samples, int streams,
                    gpu::Pair<std::int8_t>* to, int stride) {
  const std::size_t index = std::size_t{blockIdx.x} * padding_threads + threadIdx.x;
  if (index < samples) to[index / streams * stride + index % streams] = from[index];
}

}  // namespace

void launch_tensor(const Int8Job& job) {
  if (job.streams <= 16) return launch_on<TensorTile<1, 1, 1, 1, 64, 3, 1>>(job);
  launch_on<TensorTile<1, 4, 4, 2, 64, 3, 2>>(job);
}

void launch_padding(const gpu::Pair<std::int8_t>* from, std::size_t count, int streams,
                    gpu::Pair<std::int8_t>* to, int stride) {
  const std::size_t samples = count * streams;
  gpu::launch(pad, gpu::blocks_for(samples, padding_threads), padding_threads, 0, from, samples,
              streams, to, stride);
}

}  // namespace fringe::xengine
