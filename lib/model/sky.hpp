// Sources on the sky, and their spectra.
#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "fringe/psv.hpp"

namespace fringe {

struct SkyPosition {
  double ra_rad = 0;
  double dec_rad = 0;
};

// (l, m, n - 1) of `position`, seen from the phase centre `centre`.
PsvProblem::Vector direction_of(SkyPosition position, SkyPosition centre);

// The unit vectors east, north and outwards at `position`, in the axes u, v and w of `centre`.
using TangentAxes = std::array<PsvProblem::Vector, 3>;
TangentAxes axes_at(SkyPosition position, SkyPosition centre);
// The components of `vector` along them.
PsvProblem::Vector along(const TangentAxes& axes, const PsvProblem::Vector& vector);

// With r = frequency / reference frequency and the terms c0, c1, ...
enum class Spectrum {
  base_10,     // I · r^(c0 + c1 log10 r + ...); Q, U and V are flat.
  natural,     // The same with ln, for all four Stokes parameters.
  polynomial,  // I + c0 (r - 1) + c1 (r - 1)² + ...; Q, U and V are flat.
};

struct SkySource {
  int line = 0;  // In the file, for messages.
  SkyPosition position;
  std::array<double, 4> stokes_jy{};  // I, Q, U and V at the reference frequency.
  Spectrum spectrum = Spectrum::base_10;
  double reference_hz = 0;    // Positive if there are terms.
  std::vector<double> terms;  // None for a flat spectrum.
  PsvProblem::Shape shape;
  // Whether the shape lies on the sky at the source, and not in the plane of the phase centre.
  bool is_shape_local = false;
  // Q + iU turns by twice this times the change in the squared wavelength.
  double rotation_rad_per_m2 = 0;
  double reference_wavelength_m = 0;  // At which Q and U are as given.
  bool has_fixed_fraction = false;    // Whether Q and U follow the spectrum of I in any case.

  std::array<double, 4> stokes_at(double frequency_hz) const;
  bool is_polarised() const { return stokes_jy[1] != 0 || stokes_jy[2] != 0 || stokes_jy[3] != 0; }
  bool is_gaussian() const { return shape.major_rad != 0 || shape.minor_rad != 0; }
};

// How fast a baseline's uvw changes as the Earth turns.
inline PsvProblem::Vector uvw_rate_m_per_s(const PsvProblem::Vector& uvw_m,
                                           double declination_rad) {
  constexpr double earth_rad_per_s = 7.292115e-5;
  const double sine = earth_rad_per_s * std::sin(declination_rad);
  const double cosine = earth_rad_per_s * std::cos(declination_rad);
  const auto [u, v, w] = uvw_m;
  return {w * cosine - v * sine, u * sine, -u * cosine};
}

struct Sky {
  std::string name;  // For messages.
  std::vector<SkySource> sources;
};

}  // namespace fringe
