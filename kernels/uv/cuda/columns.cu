// A block holds a slice of the kernel table in shared memory. Each of its warps holds a footprint
// in registers, and slides it down a column of the grid. A lane has one part, real or imaginary, of
// one column of taps, so that a warp reads a row of taps, and writes a row of cells, in one
// instruction.
#include "device/cuda/gpu.hpp"
#include "kernels/common/cuda/arithmetic.cuh"
#include "kernels/uv/cuda/batch.hpp"

namespace fringe::uv::cuda {
namespace {

using gpu::warp_lanes;
using gpu::whole_warp;

// As many as leave each enough registers.
template <class Real>
constexpr int max_threads = sizeof(Real) == 8 ? 512 : 768;

// What a lane knows of its share of the block's patch.
template <class Real, int patch>
struct Lane {
  __device__ explicit Lane(const Batch<Real>& batch) : stride(batch.window.stride) {
    const int across = (batch.support + patch - 1) / patch;
    corner = {static_cast<int>(blockIdx.y % across * patch),
              static_cast<int>(blockIdx.y / across * patch)};
    is_used = number / 2 < min(patch, batch.support - corner.x);
  }

  // An idle lane repeats the first column, which keeps its addresses in bounds.
  __device__ int column() const { return is_used ? number / 2 : 0; }
  __device__ bool is_odd() const { return number % 2 != 0; }
  __device__ const Real* taps(unsigned code) const {
    return gpu::dynamic_shared<Real>() + (code & 0xffff) * (2 * patch * patch) +
           min(number, 2 * patch - 1);
  }

  int number = threadIdx.x % warp_lanes;
  std::size_t stride;
  Corner corner;
  bool is_used;
};

// Fills shared memory, with zeros where the patch overhangs the kernel.
template <class Real, int patch>
__device__ __forceinline__ void load_slice(const Batch<Real>& batch, const Columns& columns,
                                           std::size_t first_kernel, Corner corner) {
  Pair<Real>* slice = gpu::dynamic_shared<Pair<Real>>();
  const int support = batch.support;
  const Pair<Real>* taps = batch.taps + first_kernel * support * support;
  const auto kernels =
      static_cast<int>(min(std::size_t{columns.slice_kernels}, batch.kernels - first_kernel));
#pragma unroll 8
  for (int n = threadIdx.x; n < kernels * patch * patch; n += blockDim.x) {
    const int i = corner.x + n % patch;
    const int j = corner.y + n / patch % patch;
    slice[n] = i < support && j < support ? taps[(n / (patch * patch) * support + j) * support + i]
                                          : Pair<Real>{};
  }
  __syncthreads();
}

// Per row, the sums of the lane's part of the taps times both parts of the values.
template <class Real, int patch>
class GridWalker {
 public:
  __device__ explicit GridWalker(const Lane<Real, patch>& lane) : lane_(lane) {}

  __device__ void begin(const Batch<Real>& batch, const std::uint32_t* indices, unsigned count) {
    Pair<double> sum{};
    for (unsigned n = 0; n < count; ++n) {
      const Pair<double> term = batch.values[indices[n]];
      sum = {sum.re + term.re, sum.im + term.im};
    }
    value_ = gpu::convert<Real>(sum);
  }
  __device__ void end(const Batch<Real>& /*batch*/, const std::uint32_t* /*indices*/,
                      unsigned /*count*/) {}

  __device__ void jump(Pair<Real>* top) {
    if (top_ != nullptr) {
#pragma unroll
      for (Pair<Real>& sum : sums_) {
        write(sum);
        sum = {};
      }
    }
    top_ = top;
  }

  __device__ void slide() {
    write(sums_[0]);
#pragma unroll
    for (int j = 1; j < patch; ++j) sums_[j - 1] = sums_[j];
    sums_[patch - 1] = {};
  }

  __device__ void visit(int owner, const Real* taps) {
    const Real re = __shfl_sync(whole_warp, value_.re, owner);
    const Real im = __shfl_sync(whole_warp, value_.im, owner);
#pragma unroll
    for (int j = 0; j < patch; ++j) {
      const Real tap = taps[2 * patch * j];
      sums_[j] = {sums_[j].re + tap * re, sums_[j].im + tap * im};
    }
  }

  __device__ void finish() { jump(nullptr); }

 private:
  // Neighbours combine their four sums into conj(tap) · value, and move down a row.
  __device__ void write(Pair<Real> sum) {
    const Real part = __shfl_xor_sync(whole_warp, sum.im, 1) + (lane_.is_odd() ? -sum.re : sum.re);
    if (lane_.is_used) atomicAdd(reinterpret_cast<Real*>(top_) + lane_.number % 2, part);
    top_ += lane_.stride;
  }

  const Lane<Real, patch>& lane_;
  Pair<Real>* top_ = nullptr;
  Pair<Real> value_{};
  Pair<Real> sums_[patch] = {};
};

// Per row, the lane's cell.
template <class Real, int patch>
class DegridWalker {
 public:
  __device__ explicit DegridWalker(const Lane<Real, patch>& lane) : lane_(lane) {}

  __device__ void begin(const Batch<Real>& /*batch*/, const std::uint32_t* /*indices*/,
                        unsigned /*count*/) {}
  __device__ void end(const Batch<Real>& batch, const std::uint32_t* indices, unsigned count) {
    for (unsigned n = 0; n < count; ++n) {
      if (gridDim.y == 1) {
        batch.values[indices[n]] = gpu::convert<double>(value_);
      } else {
        gpu::add_atomically(&batch.values[indices[n]], gpu::convert<double>(value_));
      }
    }
  }

  __device__ void jump(const Pair<Real>* top) {
    next_ = top;
#pragma unroll
    for (Pair<Real>& cell : cells_) cell = read();
  }

  __device__ void slide() {
#pragma unroll
    for (int j = 1; j < patch; ++j) cells_[j - 1] = cells_[j];
    cells_[patch - 1] = read();
  }

  __device__ void visit(int owner, const Real* taps) {
    Pair<Real> sum{};
#pragma unroll
    for (int j = 0; j < patch; ++j) {
      const Real tap = taps[2 * patch * j];
      sum = {sum.re + tap * cells_[j].re, sum.im + tap * cells_[j].im};
    }
    if (lane_.is_odd()) sum = {-sum.im, sum.re};
    sum = gpu::sum_over_warp(lane_.is_used ? sum : Pair<Real>{});
    if (lane_.number == owner) value_ = sum;
  }

  __device__ void finish() {}

 private:
  __device__ Pair<Real> read() {
    next_ += lane_.stride;
    return *(next_ - lane_.stride);
  }

  const Lane<Real, patch>& lane_;
  const Pair<Real>* next_ = nullptr;
  Pair<Real> value_{};
  Pair<Real> cells_[patch] = {};
};

// Each lane fetches one entry, and the warp then works through the 32 together.
template <class Real, int patch, template <class, int> class Walker>
__global__ void __launch_bounds__(max_threads<Real>, 1) walk(Batch<Real> batch, Columns columns) {
  const Task task = columns.tasks[blockIdx.x];
  const Lane<Real, patch> lane(batch);
  load_slice<Real, patch>(batch, columns, task.first_kernel, lane.corner);
  Walker<Real, patch> walker(lane);
  const Entry* entries = columns.entries + task.begin;
  const unsigned size = task.end - task.begin;
  for (unsigned turn = threadIdx.x / warp_lanes * columns.turn; turn < size;
       turn += blockDim.x / warp_lanes * columns.turn) {
    const unsigned end = min(turn + columns.turn, size);
    for (unsigned first = turn; first < end; first += warp_lanes) {
      Entry entry = first + lane.number < end ? entries[first + lane.number] : Entry{};
      if (first + lane.number == turn) entry.code |= Entry::jump << 16;
      walker.begin(batch, columns.order + entry.first, entry.code >> 24);
      const int count = min(end - first, unsigned{warp_lanes});
      for (int owner = 0; owner < count; ++owner) {
        const unsigned code = __shfl_sync(whole_warp, entry.code, owner);
        const unsigned rows = code >> 16 & 0xff;
        if (rows == Entry::jump) {
          const int x = __shfl_sync(whole_warp, entry.corner.x, owner) + lane.corner.x;
          const int y = __shfl_sync(whole_warp, entry.corner.y, owner) + lane.corner.y;
          walker.jump(batch.window.at(x + lane.column(), y));
        } else {
#pragma unroll 1
          for (unsigned row = 0; row < rows; ++row) walker.slide();
        }
        walker.visit(owner, lane.taps(code));
      }
      walker.end(batch, columns.order + entry.first, entry.code >> 24);
    }
  }
  walker.finish();
}

template <template <class, int> class Walker, class Real>
void start(const Batch<Real>& batch, const Columns& columns) {
  const int patch = columns.patch;
  const auto kernel = patch == 8 ? walk<Real, 8, Walker>
                                 : (patch == 15 ? walk<Real, 15, Walker> : walk<Real, 16, Walker>);
  const unsigned across = gpu::blocks_for(batch.support, patch);
  gpu::launch(kernel, dim3(columns.task_count, across * across),
              min(columns.warps * warp_lanes, max_threads<Real>),
              sizeof(Pair<Real>) * columns.slice_kernels * patch * patch, batch, columns);
}

}  // namespace

template <class Real>
void ColumnKernels<Real>::grid(const Batch<Real>& batch, const Columns& columns) {
  start<GridWalker>(batch, columns);
}

template <class Real>
void ColumnKernels<Real>::degrid(const Batch<Real>& batch, const Columns& columns) {
  if (batch.support > columns.patch) gpu::fill(batch.values, 0, batch.count * sizeof(Pair<double>));
  start<DegridWalker>(batch, columns);
}

template struct ColumnKernels<float>;
template struct ColumnKernels<double>;

}  // namespace fringe::uv::cuda
