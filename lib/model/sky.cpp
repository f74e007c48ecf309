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

std::array<double, 4> SkySource::stokes_at(double frequency_hz) const {
  std::array<double, 4> stokes = stokes_jy;
  if (terms.empty()) return stokes;
  const double ratio = frequency_hz / reference_hz;
  if (spectrum == Spectrum::polynomial) {
    stokes[0] += series(terms, ratio - 1);
  } else if (spectrum == Spectrum::base_10) {
    stokes[0] *= std::pow(10.0, series(terms, std::log10(ratio)));
  } else {
    const double factor = std::exp(series(terms, std::log(ratio)));
    for (double& flux_jy : stokes) flux_jy *= factor;
  }
  return stokes;
}

}  // namespace fringe
