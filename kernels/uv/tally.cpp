#include "kernels/uv/tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe::uv {
namespace {

// A table of one plane ignores w by design, as simple imaging does.
bool takes_closest_plane(const ProblemOptions& options, const KernelTable& kernels) {
  return options.takes_closest_plane || kernels.plane_w.size() == 1;
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  used += other.used;
  unselected += other.unselected;
  not_finite += other.not_finite;
  outside += other.outside;
  beyond_planes += other.beyond_planes;
  largest_uv = std::max(largest_uv, other.largest_uv);
  largest_w = std::max(largest_w, other.largest_w);
  return *this;
}

bool Tally::admits(const Position& position, const double* uvw_m, double frequency_hz,
                   const ProblemOptions& options, const KernelTable& kernels) {
  const auto wavelengths = [&](int axis) {
    return std::abs(uvw_m[axis] * frequency_hz / speed_of_light_m_per_s);
  };
  if (position.place == Position::Place::not_finite) {
    ++not_finite;
    return false;
  }
  if (position.place == Position::Place::outside) {
    ++outside;
    largest_uv = std::max({largest_uv, wavelengths(0), wavelengths(1)});
    return false;
  }
  if (!position.beyond_planes || kernels.taps.size() <= 1) return true;
  ++beyond_planes;
  largest_w = std::max(largest_w, wavelengths(2));
  return takes_closest_plane(options, kernels);
}

std::vector<std::string> Tally::warnings(const std::string& name, const ProblemOptions& options,
                                         const KernelTable& kernels) const {
  std::vector<std::string> texts;
  const int side = grid_side(options.theta, options.lambda);
  const auto warn = [&](const std::string& text) { texts.push_back(name + ": " + text); };
  if (outside > 0) {
    const std::string leave =
        fmt::format("{} visibilities whose footprint leaves the {} x {} grid", outside, side, side);
    const double lambda = lambda_to_hold(largest_uv, options.theta, kernels.support);
    if (!options.clip) {
      throw InputError(fmt::format("{}: {}; lambda {} would hold them, or drop them with {}", name,
                                   leave, lambda, options.clip_remedy));
    }
    warn(fmt::format("dropped {}; lambda {} would hold them", leave, lambda));
  }
  if (beyond_planes > 0) {
    const std::string beyond =
        fmt::format("{} visibilities have w beyond the planes ({} to {}), up to |w| = {:.1f}",
                    beyond_planes, kernels.plane_w.front(), kernels.plane_w.back(), largest_w);
    if (!options.clip && !takes_closest_plane(options, kernels)) {
      throw InputError(
          fmt::format("{}: {}; make kernels for them with `generate wkern`, or drop them with {}",
                      name, beyond, options.clip_remedy));
    }
    warn(beyond + (takes_closest_plane(options, kernels) ? "; they take the closest plane"
                                                         : "; they were dropped"));
  }
  if (used == 0) {
    throw InputError(fmt::format(
        "{}: no usable visibilities ({} outside the baseline bounds, {} not finite, {} off the "
        "grid)",
        name, unselected, not_finite, outside));
  }
  if (not_finite > 0) warn(fmt::format("dropped {} non-finite visibilities", not_finite));
  return texts;
}

}  // namespace fringe::uv
