#include "model/sky.hpp"

#include <cmath>

namespace fringe {
namespace {

// c0 x + c1 x² + ...
double series(const std::vector<double>& terms, double x) {
  double sum = 0;
  for (std::size_t k = terms.size(); k > 0; --k) sum = (sum + terms[k - 1]) * x;
  return sum;
}

}  // namespace

PsvProblem::Vector direction_of(SkyPosition position, SkyPosition centre) {
  const double east = position.ra_rad - centre.ra_rad;
  const double sine = std::sin(position.dec_rad);
  const double cosine = std::cos(position.dec_rad);
  const double sine0 = std::sin(centre.dec_rad);
  const double cosine0 = std::cos(centre.dec_rad);
  const double l = cosine * std::sin(east);
  const double m = sine * cosine0 - cosine * sine0 * std::cos(east);
  const double n = sine * sine0 + cosine * cosine0 * std::cos(east);
  // Near the centre, n - 1 would cancel.
  return {l, m, n > 0 ? -(l * l + m * m) / (1 + n) : n - 1};
}

TangentAxes axes_at(SkyPosition position, SkyPosition centre) {
  const auto own_axes = [](double ra, double dec) {
    return TangentAxes{
        {{-std::sin(ra), std::cos(ra), 0},
         {-std::sin(dec) * std::cos(ra), -std::sin(dec) * std::sin(ra), std::cos(dec)},
         {std::cos(dec) * std::cos(ra), std::cos(dec) * std::sin(ra), std::sin(dec)}}};
  };
  TangentAxes axes = own_axes(position.ra_rad - centre.ra_rad, position.dec_rad);
  for (PsvProblem::Vector& axis : axes) axis = along(own_axes(0, centre.dec_rad), axis);
  return axes;
}

PsvProblem::Vector along(const TangentAxes& axes, const PsvProblem::Vector& vector) {
  const auto part = [&](const PsvProblem::Vector& axis) {
    return axis[0] * vector[0] + axis[1] * vector[1] + axis[2] * vector[2];
  };
  return {part(axes[0]), part(axes[1]), part(axes[2])};
}

std::array<double, 4> SkySource::stokes_at(double frequency_hz) const {
  std::array<double, 4> stokes = stokes_jy;
  if (!terms.empty()) {
    const double ratio = frequency_hz / reference_hz;
    if (spectrum == Spectrum::polynomial) {
      stokes[0] += series(terms, ratio - 1);
    } else if (spectrum == Spectrum::base_10) {
      stokes[0] *= std::pow(10.0, series(terms, std::log10(ratio)));
    } else {
      const double factor = std::exp(series(terms, std::log(ratio)));
      for (double& flux_jy : stokes) flux_jy *= factor;
    }
  }
  std::complex<double> linear(stokes[1], stokes[2]);
  if (has_fixed_fraction && stokes_jy[0] != 0) linear *= stokes[0] / stokes_jy[0];
  if (rotation_rad_per_m2 != 0) {
    const double change_m2 =
        std::pow(PsvProblem::light_m_per_s / frequency_hz, 2) - std::pow(reference_wavelength_m, 2);
    linear *= std::polar(1.0, 2 * rotation_rad_per_m2 * change_m2);
  }
  return {stokes[0], linear.real(), linear.imag(), stokes[3]};
}

}  // namespace fringe
