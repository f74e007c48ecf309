// From baseline coordinates to cells and kernels, rounded as the SOW's reference code rounds them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"
#include "fringe/isa.hpp"
#include "kernels/uv/position_loop.hpp"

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

  std::uint32_t to(double value) {
    return sure_from_ < value && value < sure_to_ ? last_ : search(value);
  }
  // More than half a step past the first or the last.
  bool is_beyond(double value) const { return value < lowest_ || value > highest_; }

 private:
  std::uint32_t search(double value);

  std::span<const double> values_;
  std::uint32_t last_ = 0;  // The last answer, which surely holds between these two.
  double sure_from_ = 0;
  double sure_to_ = 0;
  double lowest_;
  double highest_;
};

struct Position {
  enum class Place : std::uint8_t { inside, outside, not_finite };

  Place place;
  bool beyond_planes;  // Only inside the grid.
};

// One thread's. It holds the positions of one row's channels. `kernels` must outlive it.
class Locator {
 public:
  Locator(int side, double lambda, const KernelTable& kernels, Isa isa = host_isas().back());

  // With `mirror`, those with v < 0 go to the other half plane.
  void locate(const double* uvw_m, std::span<const double> frequency_hz, bool mirror);

  Position position(std::size_t channel) const;
  // Inside the grid and the planes.
  bool is_ordinary(std::size_t channel) const { return (flags_[channel] & ~Arrays::mirrored) == 0; }
  bool is_mirrored(std::size_t channel) const { return (flags_[channel] & Arrays::mirrored) != 0; }
  // These hold only inside the grid. The cell is the one that weighting counts: before mirroring,
  // and without oversampling.
  std::span<const Footprint> footprints() const { return footprints_; }
  int cell_x(std::size_t channel) const { return cell_x_[channel]; }
  int cell_y(std::size_t channel) const { return cell_y_[channel]; }

 private:
  using Arrays = PositionArrays;

  PositionRule rule_;
  Isa isa_;
  Closest planes_;
  std::vector<std::uint32_t> flags_;
  std::vector<Footprint> footprints_;
  std::vector<std::int32_t> cell_x_, cell_y_;
  std::vector<double> w_;
};

}  // namespace fringe::uv
