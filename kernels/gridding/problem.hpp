// From visibilities to what every gridder receives: footprints and weighted, mirrored values.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "fringe/gridding.hpp"
#include "model/visibilities.hpp"

namespace fringe::gridding {

// A value, a footprint, and room for a variant's preparation.
constexpr double bytes_per_visibility = sizeof(Complex) + sizeof(Footprint) + 20;

struct ProblemOptions {
  double theta = 0;
  double lambda = 0;
  // Rows with min <= |uvw| < max are used.
  double min_baseline_km = 0;
  double max_baseline_km = std::numeric_limits<double>::infinity();
  bool psf = false;
  bool clip = false;  // Drop footprints that leave the grid, instead of refusing them.
  std::string clip_remedy = "--clip";
};

struct Problem {
  int grid_side = 0;
  KernelTable kernels;
  Buffer<Footprint> footprints;
  Buffer<Complex> values;
  std::vector<std::string> warnings;  // What was dropped or approximated, with counts.

  Geometry geometry() const { return {grid_side, footprints.span(), &kernels}; }
};

// round(theta · lambda). Throws InputError if that is no usable size.
int grid_side(double theta, double lambda);

// A round lambda whose grid holds footprints out to `largest_uv` wavelengths.
double lambda_to_hold(double largest_uv, double theta, int support);

// Works on each block as it arrives, so a source that reads in other processes overlaps with it.
// Throws InputError if footprints leave the grid, if nothing is usable, or if the visibilities and
// their preparation would not fit in memory.
Problem make_problem(const VisibilitySource& source, KernelTable kernels,
                     const ProblemOptions& options);

// A complex multiplication and addition for each tap of each visibility.
inline double textbook_flops(const Geometry& geometry) {
  return 8 * static_cast<double>(geometry.kernels->taps_per_kernel() * geometry.footprints.size());
}

// In ascending order, the tiles of a Grid that lie under any footprint.
std::vector<std::uint32_t> covered_tiles(const Geometry& geometry);

}  // namespace fringe::gridding
