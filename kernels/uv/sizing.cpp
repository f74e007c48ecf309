#include "kernels/uv/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fringe/error.hpp"
#include "fringe/geometry.hpp"
#include "kernels/uv/positions.hpp"
#include "model/snapshot.hpp"

namespace fringe::uv {
namespace {

constexpr double max_planes = 65'535;

// Three pixels across the finest fringe, and room for the footprints.
double cells_for(Reach reach, double theta, double support) {
  return std::max({3 * reach.uv * theta, 2 * reach.uv * theta + support + 4, 64.0});
}

// Even, and with no factor above 5, for a quick transform.
double smooth_side(double cells) {
  double best = INFINITY;
  for (std::int64_t fives = 2; fives < 1 << 20; fives *= 5) {
    for (std::int64_t threes = fives; threes < 1 << 20; threes *= 3) {
      const auto base = static_cast<double>(threes);
      best = std::min(best, base * std::exp2(std::max(0.0, std::ceil(std::log2(cells / base)))));
    }
  }
  return best;
}

double suggested_theta(Reach reach) {
  for (int power = 1; power < 9; ++power) {
    for (const double digits : {10, 5, 2}) {
      const double theta = digits / std::pow(10.0, power + 1);
      const double support = fitted_support(reach.w, theta);
      if (support <= 31 && cells_for(reach, theta, support) <= 8192) return theta;
    }
  }
  throw InputError(fmt::format(
      "no field suits baselines of {:.3g} wavelengths; uvw must be in metres and frequency in Hz",
      std::max(reach.uv, reach.w)));
}

}  // namespace

double fitted_support(double largest_w, double theta) {
  constexpr double edge = 0.01;
  const double w_cells =
      2 * theta *
      std::sqrt(std::pow(largest_w * theta / 2, 2) +
                std::pow(largest_w, 1.5) * theta / (2 * std::numbers::pi * edge));
  return 2 * std::floor(std::ceil(std::hypot(w_cells, 9)) / 2) + 1;
}

Reach reach_of(const VisibilitySource& source) {
  Reach reach;
  source.read([&](const VisibilityBlock& block) {
    double per_metre = 0;
    for (const double hz : block.frequency_hz) {
      if (std::isfinite(hz)) per_metre = std::max(per_metre, std::abs(hz) / speed_of_light_m_per_s);
    }
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* const at = &block.uvw_m[3 * row];
      if (!std::isfinite(at[0] + at[1] + at[2])) continue;
      reach.uv = std::max({reach.uv, std::abs(at[0]) * per_metre, std::abs(at[1]) * per_metre});
      reach.w = std::max(reach.w, std::abs(at[2]) * per_metre);
    }
  });
  if (reach.uv == 0) throw InputError(source.name + ": has no baseline with a finite length");
  return reach;
}

Sizing sizing_for(Reach reach, std::optional<double> theta, std::optional<int> support) {
  Sizing sizing{.theta = theta ? *theta : suggested_theta(reach)};
  const double taps = support ? *support : fitted_support(reach.w, sizing.theta);
  // A step then turns the phase at the field's edge as far as one of the SOW's does.
  const double step = Snapshot::plane_step * std::pow(Snapshot::theta / sizing.theta, 2);
  const double each_side = std::ceil(reach.w / step);
  if (taps > KernelTable::max_support || 2 * each_side + 1 > max_planes) {
    throw InputError(
        fmt::format("w up to {:.0f} needs support {} and {} planes, and the limits are {} and {}; "
                    "lower --theta",
                    reach.w, taps, 2 * each_side + 1, KernelTable::max_support, max_planes));
  }
  sizing.support = static_cast<int>(taps);
  sizing.lambda =
      std::round(smooth_side(cells_for(reach, sizing.theta, taps)) / sizing.theta * 1e3) / 1e3;
  grid_side(sizing.theta, sizing.lambda);
  const int last = static_cast<int>(each_side);
  for (int plane = -last; plane <= last; ++plane) sizing.plane_w.push_back(plane * step);
  return sizing;
}

}  // namespace fringe::uv
