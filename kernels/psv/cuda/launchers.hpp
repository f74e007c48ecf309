// What the host asks of the PSV kernels. Every pointer is to device memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "device/cuda/pair.hpp"

namespace fringe::psv {

using gpu::Pair;
using Vector = std::array<double, 3>;
// A Gaussian scales its term by exp(-f² ((e0 u + e1 v)² + (e2 u + e3 v)²)).
using Ellipse = std::array<double, 4>;
using JonesRow = std::array<std::uint32_t, 3>;  // Both stations, and the time.

// Half-turns of a term's phase for each metre of path and each hertz: -2 / c.
constexpr double half_turns_per_m_hz = -2 / 299792458.0;

// What is summed over the sources. Only Jones terms need the correlations before the end.
enum class Sum { stokes_i, full_stokes, jones };

// PsvProblem and PsvValues. An effect's pointers are null if it is absent.
template <class Real>
struct Inputs {
  std::size_t sources = 0;
  std::size_t rows = 0;
  std::size_t channels = 0;
  int stokes_count = 1;
  bool circular = false;
  const Vector* directions = nullptr;
  const Vector* uvw_m = nullptr;
  const double* frequency_hz = nullptr;
  const Ellipse* ellipses = nullptr;
  const Vector* uvw_m_per_s = nullptr;
  double integration_s = 0;
  const double* channel_width_hz = nullptr;
  const JonesRow* jones_rows = nullptr;
  std::size_t stations = 0;
  std::size_t jones_channels = 0;
  const Real* stokes = nullptr;
  const Pair<Real>* jones = nullptr;
  Pair<Real>* visibilities = nullptr;

  constexpr bool is_smeared() const {
    return uvw_m_per_s != nullptr || channel_width_hz != nullptr;
  }
  constexpr bool is_attenuated() const { return ellipses != nullptr || is_smeared(); }
  constexpr Sum sum() const {
    if (jones_rows != nullptr) return Sum::jones;
    return stokes_count == 1 ? Sum::stokes_i : Sum::full_stokes;
  }
};

// The three-stage form. A group is the sources that one thread sums.
template <class Real>
struct Stages {
  static constexpr unsigned max_threads = 512;

  std::size_t sources_per_thread = 1;
  std::array<unsigned, 3> block{};  // Channels, rows and groups.
  bool sums_in_shared = false;
  std::size_t batch_rows = 0;
  std::size_t batch_groups = 0;
  Pair<Real>* partial = nullptr;  // [group][correlation][row][channel] of one batch.
  Pair<Real>* reduced = nullptr;  // [correlation][row][channel] of one batch.
};

template <class Real>
void launch_stages(const Inputs<Real>& in, const Stages<Real>& stages);

// Some of the sources, cut into slices that different blocks sum.
struct Selection {
  const std::uint32_t* sources = nullptr;
  std::size_t count = 0;
  std::size_t per_slice = 1;
  bool adds = false;  // To the visibilities, in place of overwriting them.

  constexpr std::size_t slices() const { return (count + per_slice - 1) / per_slice; }
};

// One phasor for each term, with every effect.
constexpr unsigned direct_threads = 128;
constexpr int direct_channels(Sum sum) { return sum == Sum::jones ? 1 : 4; }

template <class Real>
constexpr std::size_t direct_blocks(const Inputs<Real>& in) {
  const std::size_t segments =
      (in.channels + direct_channels(in.sum()) - 1) / direct_channels(in.sum());
  return (in.rows * segments + direct_threads - 1) / direct_threads;
}

template <class Real>
void launch_direct(const Inputs<Real>& in, const Selection& selection);

// What one thread of the recurrence keeps sums for: `rows` rows times a segment of `channels`
// channels.
struct Shape {
  int rows;
  int channels;  // A power of two, at least 4.
  int threads;   // In a block.
  int blocks;    // On a multiprocessor.
};

template <class Real>
constexpr Shape shape_for(int stokes_count) {
  if (sizeof(Real) == 8) return stokes_count == 1 ? Shape{1, 32, 128, 2} : Shape{2, 4, 128, 2};
  return stokes_count == 1 ? Shape{2, 32, 128, 2} : Shape{2, 8, 128, 2};
}

// How the recurrence divides its work. A block takes a tile of `segments` segments of channels, and
// goes through its slice of the sources a chunk at a time.
struct Tiling {
  // Rounding errors grow along a tile, so each starts from a phasor of its own.
  static constexpr int max_channels = 128;
  static constexpr int max_segments = 16;

  int segments = 1;  // A power of two.
  int lanes = 1;     // Threads for each segment.
  int chunk = 2;     // Even.
  std::size_t tiles = 0;
  std::size_t row_blocks = 0;
  std::size_t segment_bytes = 0;  // Of one source's fluxes, with padding against bank conflicts.
  std::size_t shared_bytes = 0;

  constexpr std::size_t padded(std::size_t sources) const {
    return (sources + chunk - 1) / chunk * chunk;
  }
  constexpr std::size_t packed_bytes(std::size_t sources) const {
    return tiles * padded(sources) * segments * segment_bytes;
  }
};

// `shared_bytes` is what a multiprocessor has.
template <class Real>
constexpr Tiling tiling_for(const Inputs<Real>& in, const Shape& shape, std::size_t shared_bytes) {
  Tiling tiling;
  const auto tile = [&] { return static_cast<std::size_t>(tiling.segments) * shape.channels; };
  while (tile() < in.channels && tile() < Tiling::max_channels &&
         tiling.segments < Tiling::max_segments)
    tiling.segments *= 2;
  tiling.lanes = shape.threads / tiling.segments;
  const std::size_t rows = static_cast<std::size_t>(tiling.lanes) * shape.rows;
  tiling.tiles = (in.channels + tile() - 1) / tile();
  tiling.row_blocks = (in.rows + rows - 1) / rows;
  tiling.segment_bytes = sizeof(Real) * shape.channels * in.stokes_count + 16;
  const std::size_t source_bytes = sizeof(Vector) + tiling.segments * tiling.segment_bytes +
                                   (tiling.segments + 1) * rows * sizeof(Pair<Real>);
  // The system keeps 1 KiB for each block.
  while (tiling.chunk < 32 &&
         (2 * tiling.chunk * source_bytes + 1024) * shape.blocks <= shared_bytes)
    tiling.chunk *= 2;
  tiling.shared_bytes = tiling.chunk * source_bytes;
  return tiling;
}

// Point sources on evenly spaced channels. Slices are whole chunks.
struct Recurrence {
  Tiling tiling;
  double first_hz = 0;
  double spacing_hz = 0;
  void* packed_fluxes = nullptr;        // Of Tiling::packed_bytes().
  Vector* packed_directions = nullptr;  // Of Tiling::padded() sources.
};

template <class Real>
void launch_recurrence(const Inputs<Real>& in, const Selection& selection,
                       const Recurrence& recurrence);

// The sources in a slice, a multiple of `unit`, with which `blocks` blocks a slice finish soonest
// on a device that runs `resident` of them at once.
constexpr std::size_t best_slice(std::size_t sources, std::size_t unit, std::size_t blocks,
                                 std::size_t resident) {
  // Starting a block and adding its sums to the output takes about as long as this many sources.
  constexpr std::size_t overhead = 24;
  const std::size_t units = std::max<std::size_t>((sources + unit - 1) / unit, 1);
  std::size_t best = units * unit;
  std::size_t least = SIZE_MAX;
  for (std::size_t slices = 1; slices <= std::min(units, 2 * resident); ++slices) {
    const std::size_t size = (units + slices - 1) / slices * unit;
    const std::size_t time = (blocks * slices + resident - 1) / resident * (size + overhead);
    if (time < least) {
      least = time;
      best = size;
    }
  }
  return best;
}

// The flops in Real of one of phasor()'s two series, and of all of it.
template <class Real>
constexpr double series_flops = sizeof(Real) == 8 ? 17 : 11;
template <class Real>
constexpr double phasor_flops = 2 * series_flops<Real> + (sizeof(Real) == 8 ? 5 : 0);

// The flops in Real that the recurrence spends on one source and row, without those on padding.
template <class Real>
constexpr double recurrence_flops(const Inputs<Real>& in, const Shape& shape,
                                  const Tiling& tiling) {
  const auto tiles = static_cast<double>(tiling.tiles);
  const std::size_t segments = (in.channels + shape.channels - 1) / shape.channels;
  double per_tile = 2 * phasor_flops<Real> + (sizeof(Real) == 8 ? 5 : 0);
  for (int power = 1; tiling.segments > 1 && power < shape.channels; power *= 2) per_tile += 5;
  // A segment's first two phasors cost 7 flops, and each of the others 4.
  return tiles * per_tile + 6 * (segments - tiles) - segments +
         4.0 * in.channels * (1 + in.stokes_count);
}

}  // namespace fringe::psv
