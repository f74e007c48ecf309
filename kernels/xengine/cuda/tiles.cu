// Each thread keeps a tile of baselines in registers, and feeds it from shared memory.
#include "kernels/xengine/cuda/staging.cuh"

namespace fringe::xengine {
namespace {

using Value = gpu::Pair<float>;

// Two neighbouring streams, for one load.
struct alignas(16) Couple {
  std::array<Value, 2> streams;
};

template <int side, int thread_rows_, int thread_columns_, int depth_, int stages_, int blocks_>
struct RegisterTile {
  using Chunk = Value;
  static constexpr int chunk_streams = 1;
  static constexpr int padding = 0;
  static constexpr int rows = side;
  static constexpr int columns = side;
  static constexpr int depth = depth_;
  static constexpr int stages = stages_;
  static constexpr int thread_rows = thread_rows_;
  static constexpr int thread_columns = thread_columns_;
  static constexpr int threads = rows / thread_rows * (columns / thread_columns);
  static constexpr int resident_blocks = blocks_;
};

// A thread's streams are couples spread over the tile, so that a warp reads adjacent couples.
template <int side, int count>
__device__ int stream_of(int thread, int k) {
  return 2 * (thread + k / 2 * (side / count)) + k % 2;
}

template <int side, int count>
__device__ __forceinline__ std::array<Value, count> load_streams(const Value* panel, int thread) {
  std::array<Value, count> values;
  FRINGE_UNROLL
  for (int k = 0; k < count; k += 2) {
    const Couple couple =
        *reinterpret_cast<const Couple*>(panel + stream_of<side, count>(thread, k));
    values[k] = couple.streams[0];
    values[k + 1] = couple.streams[1];
  }
  return values;
}

template <class Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    correlate_tiles(FloatJob job) {
  constexpr int rows = Tile::thread_rows;
  constexpr int columns = Tile::thread_columns;
  const Place corner = Staging<Tile>::corner(job.streams);
  const int x = static_cast<int>(threadIdx.x % (Tile::rows / rows));
  const int y = static_cast<int>(threadIdx.x / (Tile::rows / rows));
  const bool has_work = corner.j + 2 * y < job.streams;

  std::array<std::array<Value, rows>, columns> sums{};
  Staging<Tile>::for_each_stage(job, corner, [&](const Value* stage) {
    if (!has_work) return;
    FRINGE_UNROLL
    for (int t = 0; t < Tile::depth; ++t) {
      const Value* spectrum = stage + t * Staging<Tile>::pitch;
      const auto a = load_streams<Tile::rows, rows>(spectrum, x);
      const auto b = load_streams<Tile::columns, columns>(spectrum + Tile::rows, y);
      FRINGE_UNROLL
      for (int n = 0; n < columns; ++n) {
        FRINGE_UNROLL
        for (int m = 0; m < rows; ++m) add_product(sums[n][m], a[m], b[n]);
      }
    }
  });

  FRINGE_UNROLL
  for (int n = 0; n < columns; ++n) {
    const int j = corner.j + stream_of<Tile::columns, columns>(y, n);
    if (j >= job.streams) continue;
    Value* row = row_of(job, corner.channel, j);
    FRINGE_UNROLL
    for (int m = 0; m < rows; ++m)
      put(row, corner.i + stream_of<Tile::rows, rows>(x, m), j, sums[n][m], job.adds);
  }
}

template <class Tile>
void launch_with(const FloatJob& job) {
  Staging<Tile>::launch(correlate_tiles<Tile>, job);
}

}  // namespace

void launch_tiles(const FloatJob& job) { launch_with<RegisterTile<64, 8, 4, 16, 2, 3>>(job); }

}  // namespace fringe::xengine
