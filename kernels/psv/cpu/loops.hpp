// The inner loop of the vectorised predictors. A vector's lanes are consecutive rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/series_terms.hpp"
#include "support/per_isa.hpp"

namespace fringe {
namespace psv {

constexpr int tile_channels = 64;

// The recurrence's error grows as the square of the steps from its anchor.
template <class Real>
constexpr int anchor_channels = sizeof(Real) == 8 ? 64 : 16;

// Beyond this power of one half, a Gaussian's recurrence would come near to underflow.
template <class Real>
constexpr double most_halvings = sizeof(Real) == 8 ? 800 : 80;

struct LoopSource {
  double l, m, n;  // n is n - 1.
  // A Gaussian's factor is 2^-(half_turns_per_m² · (along² + across²)), where along is
  // along_u · u + along_v · v, and across likewise.
  double along_u, along_v, across_u, across_v;
  bool gaussian;
};

struct LoopRow {
  double u_m, v_m, w_m;
  double du_m, dv_m, dw_m;    // The change over an integration.
  std::size_t first, second;  // Where each station's Jones matrices for source 0 start, in Reals.
};

struct LoopChannel {
  double half_turns_per_m;  // 2 f / c
  double width_per_m;       // Δf / c
};

template <class Real>
struct LoopJob {
  const LoopSource* sources;
  const LoopRow* rows;
  const LoopChannel* channels;
  std::size_t row_count, channel_count;
  int stokes_count, correlations;
  bool circular, smears_time, smears_frequency;
  bool recurs;           // Phasors come from the recurrence.
  double step_per_m;     // Of half_turns_per_m, if so.
  bool envelopes_recur;  // So may the factors of Gaussians and of smearing.
  const Real* flux_jy;
  const Real* jones;                                      // Null without Jones terms.
  std::size_t jones_source_stride, jones_channel_stride;  // In Reals.
};

// One vector of rows, by at most tile_channels channels. Lanes past the last row repeat it.
struct Tile {
  std::size_t row, channel;
  int channels;
};

template <class Real>
struct Loops {
  int lanes;
  // Adds the sources [begin, end) to sums[channel][part][re, im][lane]. The parts are
  // correlations with Jones terms, and otherwise Stokes parameters.
  void (*add)(const LoopJob<Real>& job, const Tile& tile, std::size_t begin, std::size_t end,
              Real* sums);
};

constexpr int station_sources = 8;

// At most station_sources sources, on one vector of channels. Here the lanes are channels.
template <class Real>
struct StationJob {
  const double* directions;
  int sources;
  const double* half_turns_per_m;
  int channels;
  const Real* flux_jy;
  std::size_t flux_stride;  // From one source to the next.
  const double* uvw_m;
  std::size_t first_station, stations;
  const std::uint32_t* pairs;
  std::size_t rows;
  // Both start on a cache line.
  Real* phasors;  // Room for [station][station_sources][re, im][lane].
  Real* sums;     // [row][Stokes parameter][re, im][lane]
};

template <class Real>
struct StationLoops {
  int lanes;
  void (*add)(const StationJob<Real>& job);
};

}  // namespace psv

FRINGE_PER_ISA(template <class Real> psv::Loops<Real> psv_loops())
FRINGE_PER_ISA(template <class Real> psv::StationLoops<Real> station_loops(bool full))

}  // namespace fringe
