// The interface of a wide-field imager. With u, v and w in wavelengths, it approximates
//
//   invert:   image(l, m) = Re Σ value · exp(+2πi (u l + v m + w (n - 1)))
//   predict:  value = Σ image(l, m) · exp(-2πi (u l + v m + w (n - 1)))
//
// to a relative L2 error of `epsilon`. Neither divides by n. docs/wide-field.md has the check.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe {

// Everything but the values and the pixels. It has at least one row, and each band has at least one
// channel. What it refers to stays valid until the next prepare().
struct WideFieldProblem {
  static constexpr double light_m_per_s = 299792458;
  static constexpr int max_side = 131'072;

  enum class Direction { invert, predict };

  // A Jones matrix for each station that varies over the field. The term of a row between the
  // stations p and q is then multiplied by tr(J_p J_q^H) / 2 in predict, which is Stokes I of an
  // unpolarised sky, and by its conjugate in invert.
  struct Screens {
    std::span<const std::array<std::uint32_t, 2>> row_stations{};  // Empty without screens.
    std::uint32_t stations = 0;
    // [XX XY YX YY] at any l and m, also outside the image. Any thread may call it.
    std::function<std::array<Complex, 4>(std::uint32_t station, double l, double m)> jones{};
    double radius_wavelengths = 0;  // The Fourier transform of each screen lies within it.
  };

  std::span<const std::array<double, 3>> uvw_m{};  // For each row.
  // A band is a list of channels, in any order and at any spacing, that rows share. Band b has the
  // frequencies from band_starts[b] to before band_starts[b + 1].
  std::span<const std::uint32_t> row_bands{};
  std::span<const std::uint32_t> band_starts{};
  std::span<const double> frequency_hz{};
  std::size_t values = 0;  // They lie row after row.

  // Pixel [y][x] lies at l = (x - width / 2) · pixel_rad and m = (y - height / 2) · pixel_rad, with
  // the halves rounded down. One beyond the horizon is zero in invert, and ignored in predict.
  int width = 0;
  int height = 0;
  double pixel_rad = 0;

  double epsilon = 0;
  Direction direction = Direction::invert;  // The one that must meet `epsilon`.
  Screens screens{};

  std::size_t rows() const { return uvw_m.size(); }
  std::size_t bands() const { return band_starts.size() - 1; }
  std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  bool has_screens() const { return !screens.row_stations.empty(); }
  std::span<const double> band(std::size_t index) const {
    return frequency_hz.subspan(band_starts[index], band_starts[index + 1] - band_starts[index]);
  }
  std::span<const double> channels_of(std::size_t row) const { return band(row_bands[row]); }
};

template <class Real>
class WideFieldImager : public Variant {
 public:
  // Whether it applies WideFieldProblem::screens. If not, points with screens are skipped.
  virtual bool applies_screens() const { return false; }

  // Plans. Timed apart, as preparation. Throws Unsuited if it cannot meet the problem's epsilon.
  virtual void prepare(const WideFieldProblem& problem, const Settings& settings) = 0;

  // Both overwrite their output. They may be called many times after one prepare(), each time with
  // other arrays. Weights are part of the values.
  virtual void invert(std::span<const std::complex<Real>> values, std::span<Real> image) = 0;
  virtual void predict(std::span<const Real> image, std::span<std::complex<Real>> values) = 0;

  // The flops in the last call, padding excluded, if it knows them.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }

  // What else the record should say of the last call.
  virtual std::vector<Counter> counters() const { return {}; }
};

// For a variant whose own setting of the accuracy is looser or tighter than the error that it
// gives. Where a point leaves it 0, the harness finds the loosest value that meets `epsilon`,
// untimed, and prepare() gets that.
inline Parameter own_epsilon_parameter() {
  return Parameter::real("own_epsilon", 0, 1e-15, 0.9, "The accuracy to ask of the library")
      .or_chosen();
}

// Describes an imager that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
static VariantInfo wide_field_imager(VariantInfo info) {
  return in_both_precisions<Implementation>("wide-field", std::move(info));
}

}  // namespace fringe
