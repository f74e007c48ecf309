// Built with -ffp-contract=off: a fused multiply-add would move positions that lie on a tie.
#include "kernels/uv/positions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "model/visibilities.hpp"

namespace fringe::uv {
namespace {

// Exact for |x| < 2^31. Baseline x86-64 has no instruction for either, and libm's call is slow.
int floor_to_int(double x) {
  const int truncated = static_cast<int>(x);
  return truncated - (truncated > x ? 1 : 0);
}
int round_half_even(double x) { return static_cast<int>((x + 0x1.8p52) - 0x1.8p52); }

double in_wavelengths(double metres, double frequency_hz) {
  return metres * frequency_hz / speed_of_light_m_per_s;
}

}  // namespace

int grid_side(double theta, double lambda) {
  const double side = std::nearbyint(theta * lambda);
  if (!(theta > 0 && side >= 1 && side <= Grid::max_side)) {
    throw InputError(
        fmt::format("theta {} and lambda {} give a grid side of {}; both must be "
                    "positive, and their product between 1 and the limit of {}",
                    theta, lambda, side, Grid::max_side));
  }
  return static_cast<int>(side);
}

double lambda_to_hold(double largest_uv, double theta, int support) {
  const double least = 2 * largest_uv + (support + 4) / theta;
  const double step = std::max(1.0, std::pow(10.0, std::floor(std::log10(least)) - 2));
  return std::ceil(least / step) * step;
}

Closest::Closest(std::span<const double> values) : values_(values) {
  const std::size_t last = values.size() - 1;
  const std::size_t step = std::min<std::size_t>(1, last);
  lowest_ = values[0] - (values[step] - values[0]) / 2;
  highest_ = values[last] + (values[last] - values[last - step]) / 2;
}

std::uint32_t Closest::to(double value) {
  const std::size_t last = values_.size() - 1;
  if (!(values_[below_] <= value && below_ < last && value < values_[below_ + 1])) {
    if (value >= values_[last]) return static_cast<std::uint32_t>(last);
    if (!(value > values_[0])) return 0;
    below_ = std::ranges::upper_bound(values_, value) - values_.begin() - 1;
  }
  const bool above = values_[below_ + 1] - value < value - values_[below_];
  return static_cast<std::uint32_t>(below_ + (above ? 1 : 0));
}

Locator::Locator(int side, double lambda, const KernelTable& kernels)
    : side_(side),
      lambda_(lambda),
      support_(kernels.support),
      oversampling_(kernels.oversampling),
      half_step_(0.5 / kernels.oversampling),
      planes_(kernels.plane_w) {}

[[gnu::always_inline]] inline Footprint Locator::footprint_at(double x, double y, double w) {
  const int column = floor_to_int(x + half_step_);
  const int row = floor_to_int(y + half_step_);
  // Rounding can put an offset a hair outside its cell.
  const auto offset = [&](double position, int cell) {
    return std::clamp(round_half_even((position - cell) * oversampling_), 0, oversampling_ - 1);
  };
  return {column - support_ / 2, row - support_ / 2,
          (planes_.to(w) * oversampling_ + offset(y, row)) * oversampling_ + offset(x, column)};
}

void Locator::locate(const double* uvw_m, std::span<const double> frequency_hz, bool mirror,
                     Position* positions) {
  const int centre = side_ / 2;
  for (const double frequency : frequency_hz) {
    Position& position = *positions++;
    const double u = in_wavelengths(uvw_m[0], frequency);
    const double v = in_wavelengths(uvw_m[1], frequency);
    const double w = in_wavelengths(uvw_m[2], frequency);
    const double du = u / lambda_ * side_;
    const double dv = v / lambda_ * side_;
    // Times zero, anything but infinity and NaN gives zero.
    position.place =
        u * 0 + v * 0 + w * 0 == 0 ? Position::Place::outside : Position::Place::not_finite;
    if (position.place == Position::Place::not_finite || std::abs(du) > side_ ||
        std::abs(dv) > side_)
      continue;
    position.mirrored = mirror && v < 0;
    const double sign = position.mirrored ? -1 : 1;
    const Footprint f = footprint_at(centre + sign * du, centre + sign * dv, sign * w);
    if (f.x < 0 || f.y < 0 || f.x + support_ > side_ || f.y + support_ > side_) continue;
    position.place = Position::Place::inside;
    position.beyond_planes = planes_.is_beyond(sign * w);
    position.footprint = f;
    position.cell_x = floor_to_int(centre + du + 0.5);
    position.cell_y = floor_to_int(centre + dv + 0.5);
  }
}

void Locator::locate(const Row& row, std::span<const double> frequency_hz, Footprint* footprints) {
  const int centre = side_ / 2;
  for (const double frequency : frequency_hz) {
    *footprints++ = footprint_at(centre + in_wavelengths(row.u_m, frequency) / lambda_ * side_,
                                 centre + in_wavelengths(row.v_m, frequency) / lambda_ * side_,
                                 in_wavelengths(row.w_m, frequency));
  }
}

}  // namespace fringe::uv
