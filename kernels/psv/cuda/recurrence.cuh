// Point sources on evenly spaced channels, without a sine or cosine in the inner loop.
//
// For each chunk of sources, a block first evaluates two phasors for each source and row: that of
// the tile's first segment, and the step between channels. Products of these anchor the middle of
// every segment, in shared memory. Each thread then walks from its anchors to both ends of its
// segment with
//
//   z[k + 1] = 2 cos δ · z[k] − z[k − 1]
//
// whose error grows as k², and keeps all its sums in registers.
#pragma once

#include "kernels/psv/cuda/terms.cuh"
#include "kernels/xengine/cuda/instructions.cuh"

namespace fringe::psv {

struct alignas(16) Bytes16 {
  std::array<unsigned char, 16> bytes;
};

// The whole block copies. The values are there after finish_copies().
template <int threads, class T>
__device__ __forceinline__ void start_copies(T* shared, const T* global, int count) {
  const int pieces = count * static_cast<int>(sizeof(T)) / 16;
  for (int k = threadIdx.x; k < pieces; k += threads)
    xengine::copy_async(reinterpret_cast<Bytes16*>(shared) + k,
                        reinterpret_cast<const Bytes16*>(global) + k, true);
}

__device__ __forceinline__ void finish_copies() {
  xengine::end_copy_group();
  xengine::await_copies<0>();
  __syncthreads();
}

// One source's fluxes on one segment of channels.
template <class Real, int count>
struct alignas(16) Segment {
  std::array<Real, count> fluxes;
  Bytes16 padding;
};

// Puts the selected sources in the order [tile][source][segment], and pads with sources of no flux.
template <class Real, int count>
__global__ void pack(Inputs<Real> in, Selection selection, Recurrence recurrence) {
  const std::size_t padded = recurrence.tiling.padded(selection.count);
  const std::size_t segment = thread_in_grid() / count;
  const std::size_t k = thread_in_grid() % count;
  const std::size_t tile = segment / recurrence.tiling.segments / padded;
  if (tile >= recurrence.tiling.tiles) return;
  const std::size_t place = segment / recurrence.tiling.segments % padded;
  const std::size_t source = selection.sources[place < selection.count ? place : 0];
  const std::size_t value =
      (tile * recurrence.tiling.segments + segment % recurrence.tiling.segments) * count + k;
  const std::size_t values = in.channels * in.stokes_count;
  static_cast<Segment<Real, count>*>(recurrence.packed_fluxes)[segment].fluxes[k] =
      place < selection.count && value < values ? in.stokes[source * values + value] : 0;
  if (value == 0) recurrence.packed_directions[place] = in.directions[source];
}

// Writes the anchors of one source and row, which lie `lanes` apart, and returns the step.
template <class Real, int channels>
__device__ __forceinline__ Pair<Real> anchor_segments(double path_m, double first_scale,
                                                      double step_scale, const Tiling& tiling,
                                                      Pair<Real>* anchors) {
  Pair<Real> anchor = phasor<Real>(path_m, first_scale);
  const Pair<Real> step = phasor<Real>(path_m, step_scale);
  *anchors = anchor;
  if (tiling.segments == 1) return step;
  Pair<Real> stride = step;
  FRINGE_UNROLLED
  for (int power = 1; power < channels; power *= 2)
    stride = {stride.re * stride.re - stride.im * stride.im, (stride.re + stride.re) * stride.im};
  for (int segment = 1; segment < tiling.segments; ++segment) {
    anchor = times(anchor, stride);
    anchors[segment * tiling.lanes] = anchor;
  }
  return step;
}

// The phasors of one row, from the middle of a segment outwards.
template <class Real>
class Walk {
 public:
  Walk() = default;
  __device__ __forceinline__ Walk(Pair<Real> anchor, Pair<Real> step)
      : twice_cosine_(step.re + step.re),
        up_(anchor),
        next_up_(times(anchor, step)),
        down_(beyond(next_up_, anchor)),
        last_down_(anchor) {}

  __device__ __forceinline__ Pair<Real> up() const { return up_; }
  __device__ __forceinline__ Pair<Real> down() const { return down_; }

  __device__ __forceinline__ void advance() {
    const Pair<Real> higher = beyond(up_, next_up_);
    const Pair<Real> lower = beyond(last_down_, down_);
    up_ = next_up_;
    next_up_ = higher;
    last_down_ = down_;
    down_ = lower;
  }

 private:
  __device__ __forceinline__ Pair<Real> beyond(Pair<Real> far, Pair<Real> near) const {
    return {std::fma(twice_cosine_, near.re, -far.re), std::fma(twice_cosine_, near.im, -far.im)};
  }

  Real twice_cosine_;
  Pair<Real> up_;
  Pair<Real> next_up_;
  Pair<Real> down_;
  Pair<Real> last_down_;
};

template <class Real, Sum sum, int rows, int channels, int threads, int blocks>
__global__ void __launch_bounds__(threads, blocks)
    recur(Inputs<Real> in, Selection selection, Recurrence recurrence) {
  constexpr int stokes = count_of(sum);
  constexpr int middle = channels / 2;
  using Fluxes = Segment<Real, channels * stokes>;
  const Tiling& tiling = recurrence.tiling;
  const int chunk = tiling.chunk;
  const int lanes = tiling.lanes;
  const int lane = threadIdx.x % lanes;
  const int segment = threadIdx.x / lanes;
  const std::size_t tile = blockIdx.x / tiling.row_blocks;
  const std::size_t first_row = blockIdx.x % tiling.row_blocks * rows * lanes + lane;
  const std::size_t first_channel = tile * tiling.segments * channels;

  Fluxes* const fluxes = gpu::dynamic_shared<Fluxes>();  // [source][segment]
  auto* const directions = reinterpret_cast<Vector*>(fluxes + chunk * tiling.segments);
  auto* const anchors = reinterpret_cast<Pair<Real>*>(directions + chunk);  // [source][row][thread]
  Pair<Real>* const steps = anchors + chunk * rows * threads;               // [source][row][lane]

  const double step_scale = half_turns_per_m_hz * recurrence.spacing_hz;
  const double first_scale =
      half_turns_per_m_hz *
      (recurrence.first_hz + static_cast<double>(first_channel + middle) * recurrence.spacing_hz);
  const std::size_t padded = tiling.padded(selection.count);
  const std::size_t begin = blockIdx.y * selection.per_slice;
  const std::size_t end = std::min(begin + selection.per_slice, padded);
  const Fluxes* const packed =
      static_cast<const Fluxes*>(recurrence.packed_fluxes) + tile * padded * tiling.segments;

  std::array<std::array<Pairs<Real, stokes>, channels>, rows> sums{};
  start_copies<threads>(directions, recurrence.packed_directions + begin, chunk);
  for (std::size_t first = begin; first < end; first += chunk) {
    finish_copies();
    start_copies<threads>(fluxes, packed + first * tiling.segments, chunk * tiling.segments);
    FRINGE_ROLLED
    for (int item = segment; item < chunk * rows; item += tiling.segments) {
      const std::size_t row = std::min(first_row + item % rows * lanes, in.rows - 1);
      steps[item * lanes + lane] =
          anchor_segments<Real, channels>(dot(in.uvw_m[row], directions[item / rows]), first_scale,
                                          step_scale, tiling, anchors + item * threads + lane);
    }
    finish_copies();
    if (first + chunk < end)
      start_copies<threads>(directions, recurrence.packed_directions + first + chunk, chunk);

    FRINGE_ROLLED
    for (int source = 0; source < chunk; ++source) {
      const Fluxes& own = fluxes[source * tiling.segments + segment];
      std::array<Walk<Real>, rows> walks;
      FRINGE_UNROLLED
      for (int r = 0; r < rows; ++r) {
        const int item = source * rows + r;
        walks[r] = Walk<Real>(anchors[item * threads + threadIdx.x], steps[item * lanes + lane]);
      }
      FRINGE_UNROLLED
      for (int k = 0; k < middle; ++k) {
        FRINGE_UNROLLED
        for (int r = 0; r < rows; ++r) {
          FRINGE_UNROLLED
          for (int s = 0; s < stokes; ++s) {
            add_scaled(sums[r][middle + k][s], own.fluxes[(middle + k) * stokes + s],
                       walks[r].up());
            add_scaled(sums[r][middle - 1 - k][s], own.fluxes[(middle - 1 - k) * stokes + s],
                       walks[r].down());
          }
          walks[r].advance();
        }
      }
    }
  }

  FRINGE_UNROLLED
  for (int r = 0; r < rows; ++r) {
    FRINGE_UNROLLED
    for (int k = 0; k < channels; ++k) {
      const std::size_t row = first_row + r * lanes;
      const std::size_t channel = first_channel + segment * channels + k;
      if (row < in.rows && channel < in.channels)
        store_sums<sum>(in, sums[r][k], row, channel, selection.adds);
    }
  }
}

template <class Real, Sum sum, Shape shape>
void launch_shape(const Inputs<Real>& in, const Selection& selection,
                  const Recurrence& recurrence) {
  constexpr int count = shape.channels * count_of(sum);
  const Tiling& tiling = recurrence.tiling;
  const std::size_t values =
      tiling.tiles * tiling.padded(selection.count) * tiling.segments * count;
  gpu::launch(pack<Real, count>, gpu::blocks_for(values, 256), 256, 0, in, selection, recurrence);
  gpu::launch(recur<Real, sum, shape.rows, shape.channels, shape.threads, shape.blocks>,
              dim3(tiling.tiles * tiling.row_blocks, selection.slices()), shape.threads,
              tiling.shared_bytes, in, selection, recurrence);
}

}  // namespace fringe::psv
