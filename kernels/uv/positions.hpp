// From baseline coordinates to cells and kernels, rounded as the SOW's reference code rounds them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// round(theta · lambda). Throws InputError if that is no usable size.
int grid_side(double theta, double lambda);

// A round lambda whose grid holds footprints out to `largest_uv` wavelengths.
double lambda_to_hold(double largest_uv, double theta, int support);

// Finds the closest of some ascending values; the lower of two at a tie. It is quickest when
// successive questions lie close together.
class Closest {
 public:
  // REQUIRES: `values` is not empty, and outlives this object.
  explicit Closest(std::span<const double> values);

  std::uint32_t to(double value);
  // More than half a step past the first or the last.
  bool is_beyond(double value) const { return value < lowest_ || value > highest_; }

 private:
  std::span<const double> values_;
  std::size_t below_ = 0;
  double lowest_;
  double highest_;
};

struct Position {
  enum class Place : std::uint8_t { inside, outside, not_finite };

  Place place;
  bool mirrored;
  bool beyond_planes;
  // These hold only inside the grid.
  Footprint footprint;
  int cell_x;  // Before mirroring and without oversampling: the cell that weighting counts.
  int cell_y;
};

// One thread's. `kernels` must outlive it.
class Locator {
 public:
  Locator(int side, double lambda, const KernelTable& kernels);

  // One position for each frequency. With `mirror`, those with v < 0 go to the other half plane.
  void locate(const double* uvw_m, std::span<const double> frequency_hz, bool mirror,
              Position* positions);
  // The same footprints, for channels of a row that is known to lie inside the grid.
  void locate(const Row& row, std::span<const double> frequency_hz, Footprint* footprints);

 private:
  Footprint footprint_at(double x, double y, double w);

  int side_;
  double lambda_;
  int support_;
  int oversampling_;
  double half_step_;
  Closest planes_;
};

}  // namespace fringe::uv
