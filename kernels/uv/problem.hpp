// From visibilities to what every gridder and degridder receives: footprints, and for gridding the
// weighted, mirrored values.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "fringe/geometry.hpp"
#include "kernels/uv/positions.hpp"
#include "model/visibilities.hpp"

namespace fringe::uv {

// A value, a footprint, and room for a variant's preparation.
constexpr double bytes_per_visibility = sizeof(Complex) + sizeof(Footprint) + 20;

enum class Direction { gridding, degridding };

struct ProblemOptions {
  double theta = 0;
  double lambda = 0;
  // Rows with min <= |uvw| < max are used.
  double min_baseline_km = 0;
  double max_baseline_km = std::numeric_limits<double>::infinity();
  bool psf = false;
  bool clip = false;  // Drop footprints that leave the grid, instead of refusing them.
  std::string clip_remedy = "--clip";
  // Degridding neither mirrors nor weights, and starts with values of zero.
  Direction direction = Direction::gridding;
  // A w beyond the planes is otherwise treated as a footprint that leaves the grid. Only for
  // generated workloads, whose work is the same and whose image nobody uses.
  bool takes_closest_plane = false;

  // A length that is not finite is left for the caller to count as such.
  bool leaves_out(const double* uvw_m) const {
    const double length_km =
        std::sqrt(uvw_m[0] * uvw_m[0] + uvw_m[1] * uvw_m[1] + uvw_m[2] * uvw_m[2]) / 1000;
    return std::isfinite(length_km) &&
           (length_km < min_baseline_km || length_km >= max_baseline_km);
  }
};

struct Kernels {
  KernelTable w;
  std::optional<BeamTable> beams{};  // For Aw-projection, whose source must give labels.
};

// So many visibilities of the source were left out in front of the problem's number `before`.
struct Gap {
  std::uint64_t before;
  std::uint64_t count;
};

struct Problem {
  int grid_side = 0;
  double lambda = 0;
  Kernels kernels;
  Buffer<Footprint> footprints{};
  Buffer<Complex> values{};
  Buffer<BeamPair> beam_pairs{};
  Buffer<Row> rows{};
  std::vector<double> frequency_hz{};
  std::vector<Gap> gaps{};              // Only for degridding.
  std::vector<std::string> warnings{};  // What was dropped or approximated, with counts.

  Geometry geometry() const {
    return {grid_side,         footprints.span(),
            &kernels.w,        kernels.beams ? &*kernels.beams : nullptr,
            beam_pairs.span(), rows.span(),
            frequency_hz,      lambda};
  }
};

// Works on each block as it arrives, so a source that reads in other processes overlaps with it.
// Throws InputError if footprints leave the grid, if nothing is usable, or if the visibilities and
// their preparation would not fit in memory.
Problem make_problem(const VisibilitySource& source, Kernels kernels,
                     const ProblemOptions& options);

// A complex multiplication and addition for each tap of each visibility.
inline double textbook_flops(const Geometry& geometry) {
  return 8 * static_cast<double>(geometry.kernels->taps_per_kernel() * geometry.footprints.size());
}

}  // namespace fringe::uv
