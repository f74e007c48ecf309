// Built with -ffp-contract=off: a fused multiply-add would move positions that lie on a tie. With
// -fno-trapping-math, which changes no result, the compiler turns the loop into vectors.
#include "kernels/uv/position_loop.hpp"

#include "fringe/geometry.hpp"
#include "model/visibilities.hpp"

namespace fringe::FRINGE_ISA {
namespace {

// Exact for |x| < 2^31. Baseline x86-64 has no instruction for either, and libm's call is slow.
double round_half_even(double x) { return (x + 0x1.8p52) - 0x1.8p52; }
double floor_of(double x) { return round_half_even(x) - (round_half_even(x) > x ? 1.0 : 0.0); }

// The kernel's offset within the cell. Rounding can put it a hair outside.
int offset_of(double position, double cell, int oversampling) {
  const int offset = static_cast<int>(round_half_even((position - cell) * oversampling));
  return offset < 0 ? 0 : (offset < oversampling ? offset : oversampling - 1);
}

}  // namespace

void locate_channels(const uv::PositionRule& rule, const double* uvw_m, const double* frequency_hz,
                     std::size_t channels, const uv::PositionArrays& out) {
  using Arrays = uv::PositionArrays;
  const auto [side, lambda, support, oversampling, mirrors] = rule;
  const auto [flags, footprints, cell_x, cell_y, all_w] = out;
  const double u_m = uvw_m[0], v_m = uvw_m[1], w_m = uvw_m[2];
  const int centre = side / 2;
  const double half_step = 0.5 / oversampling, mirrored_sign = mirrors ? -1 : 1;
#ifndef __clang__
#pragma GCC ivdep  // The arrays do not overlap.
#endif
  for (std::size_t n = 0; n < channels; ++n) {
    const double u = u_m * frequency_hz[n] / speed_of_light_m_per_s;
    const double v = v_m * frequency_hz[n] / speed_of_light_m_per_s;
    const double w = w_m * frequency_hz[n] / speed_of_light_m_per_s;
    // One that is far off, or not finite, stays outside and within the range of an int.
    const auto in_cells = [&, far = 2.0 * side, cells = side, width = lambda](double wavelengths) {
      const double distance = wavelengths / width * cells;
      return __builtin_fabs(distance) <= far ? distance : far;
    };
    const double du = in_cells(u), dv = in_cells(v), sign = v < 0 ? mirrored_sign : 1;
    const double x = centre + sign * du, y = centre + sign * dv;
    const double column = floor_of(x + half_step), row = floor_of(y + half_step);
    const int left = static_cast<int>(column) - support / 2;
    const int top = static_cast<int>(row) - support / 2;
    footprints[n].x = left;
    footprints[n].y = top;
    footprints[n].kernel =
        offset_of(y, row, oversampling) * oversampling + offset_of(x, column, oversampling);
    cell_x[n] = static_cast<int>(floor_of(centre + du + 0.5));
    cell_y[n] = static_cast<int>(floor_of(centre + dv + 0.5));
    all_w[n] = sign * w;
    // Times zero, anything but infinity and NaN gives zero.
    const double of_reals = (u * 0 + v * 0 + w * 0 == 0 ? 0.0 : Arrays::not_finite) +
                            (sign < 0 ? Arrays::mirrored : 0.0);
    const int least_room = left | top | (side - support - left) | (side - support - top);
    flags[n] = static_cast<int>(of_reals) | (least_room < 0 ? Arrays::outside : 0);
  }
}

}  // namespace fringe::FRINGE_ISA
