#include "kernels/uv/positions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe::uv {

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

std::uint32_t Closest::search(double value) {
  const std::size_t last = values_.size() - 1;
  if (value >= values_[last]) return static_cast<std::uint32_t>(last);
  if (!(value > values_[0])) return 0;
  const std::size_t below = std::ranges::upper_bound(values_, value) - values_.begin() - 1;
  const bool above = values_[below + 1] - value < value - values_[below];
  last_ = static_cast<std::uint32_t>(below + (above ? 1 : 0));
  // Short of half way, where rounding decides.
  const auto towards = [&](std::size_t other) {
    return values_[last_] + 0.499 * (values_[other] - values_[last_]);
  };
  sure_from_ = towards(last_ > 0 ? last_ - 1 : 0);
  sure_to_ = towards(std::min<std::size_t>(last_ + 1, last));
  return last_;
}

Locator::Locator(int side, double lambda, const KernelTable& kernels, Isa isa)
    : rule_{side, lambda, kernels.support, kernels.oversampling},
      isa_(isa),
      planes_(kernels.plane_w) {}

void Locator::locate(const double* uvw_m, std::span<const double> frequency_hz, bool mirror) {
  const std::size_t channels = frequency_hz.size();
  const auto sized = [channels](auto& array) {
    array.resize(channels);
    return array.data();
  };
  const Arrays out{sized(flags_), sized(footprints_), sized(cell_x_), sized(cell_y_), sized(w_)};
  rule_.mirrors = mirror;
  FRINGE_FOR_ISA(isa_, locate_channels)(rule_, uvw_m, frequency_hz.data(), channels, out);
  const std::uint32_t kernels_per_plane = rule_.oversampling * rule_.oversampling;
  for (std::size_t n = 0; n < channels; ++n) {
    out.footprints[n].kernel += planes_.to(out.w[n]) * kernels_per_plane;
    if (planes_.is_beyond(out.w[n])) out.flags[n] |= Arrays::beyond_planes;
  }
}

Position Locator::position(std::size_t channel) const {
  const std::uint32_t flags = flags_[channel];
  if ((flags & Arrays::not_finite) != 0) return {Position::Place::not_finite};
  if ((flags & Arrays::outside) != 0) return {Position::Place::outside};
  return {Position::Place::inside, (flags & Arrays::beyond_planes) != 0};
}

}  // namespace fringe::uv
