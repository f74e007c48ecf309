// The interface of a variant that predicts visibilities from a list of sources. For each row and
// channel it computes
//
//   V = Σ_s  E_ps · B_s · E_qs^H · shape · smearing · exp(-2πi (f/c) (u l + v m + w (n - 1)))
//
// docs/psv.md defines each factor.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe {

// Everything but the fluxes and the Jones matrices. It has at least one source, row and channel,
// and fewer than 2^32 of each. An empty span leaves its effect out. What it refers to stays valid
// until the next prepare().
struct PsvProblem {
  static constexpr double light_m_per_s = 299792458;

  using Vector = std::array<double, 3>;

  enum class Stokes { i, full };
  // [XX XY YX YY] = [I+Q, U+iV, U-iV, I-Q], or [RR RL LR LL] = [I+V, Q+iU, Q-iU, I-V].
  enum class Feeds { linear, circular };

  // A Gaussian's full widths at half maximum. Both are zero for a point.
  struct Shape {
    double major_rad = 0;
    double minor_rad = 0;
    double angle_rad = 0;  // Of the major axis, from north through east.
  };

  // Which Jones matrices a row takes.
  struct JonesRow {
    std::uint32_t first = 0;  // The stations p and q.
    std::uint32_t second = 0;
    std::uint32_t time = 0;
  };

  Stokes stokes = Stokes::i;
  Feeds feeds = Feeds::linear;
  std::span<const Vector> directions{};    // (l, m, n - 1) for each source.
  std::span<const Vector> uvw_m{};         // position(p) - position(q) for each row.
  std::span<const double> frequency_hz{};  // For each channel, in any order and at any spacing.

  std::span<const Shape> shapes{};  // For each source.

  std::span<const Vector> uvw_m_per_s{};  // For each row: smearing over `integration_s`.
  double integration_s = 0;
  std::span<const double> channel_width_hz{};  // For each channel: smearing over its width.

  std::span<const JonesRow> jones_rows{};  // For each row.
  std::size_t jones_times = 0;
  std::size_t jones_stations = 0;
  std::size_t jones_channels = 0;  // channels(), or 1 if all channels share their matrices.

  // Optional, and no change to the result: uvw_m[row] is the first of a pair's positions less the
  // second. A station has a position for each time.
  std::span<const Vector> station_uvw_m{};
  std::span<const std::array<std::uint32_t, 2>> station_rows{};

  std::size_t sources() const { return directions.size(); }
  std::size_t rows() const { return uvw_m.size(); }
  std::size_t channels() const { return frequency_hz.size(); }
  bool has_jones() const { return !jones_rows.empty(); }
  std::size_t stokes_count() const { return stokes == Stokes::i ? 1 : 4; }
  // Stokes I gives one value, which is both XX and YY, unless Jones terms polarise it.
  std::size_t correlations() const { return has_jones() ? 4 : stokes_count(); }

  // The sizes of the arrays in PsvValues.
  std::size_t flux_count() const { return sources() * channels() * stokes_count(); }
  std::size_t jones_count() const {
    return has_jones() ? jones_times * sources() * jones_stations * jones_channels * 4 : 0;
  }
  std::size_t visibility_count() const { return rows() * channels() * correlations(); }
};

template <class Real>
struct PsvValues {
  std::span<const Real> flux_jy;  // [source][channel][I, or I Q U V], with spectra evaluated.
  std::span<const std::complex<Real>> jones;   // [time][source][station][channel][2][2]
  std::span<std::complex<Real>> visibilities;  // [row][channel][correlation]
};

template <class Real>
class Predictor : public Variant {
 public:
  // Starts a batch of rows. Timed apart, as preparation, so it evaluates no phases.
  virtual void prepare(const PsvProblem& problem, const Settings& settings) = 0;

  // Overwrites every visibility. It may be called many times after one prepare(), each time with
  // other values.
  virtual void run(const PsvValues<Real>& values) = 0;

  // The flops in one run(), padding excluded, if they are not the textbook count.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }

  // What else the record should say of the last run().
  virtual std::vector<Counter> counters() const { return {}; }
};

// Describes a predictor that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
static VariantInfo predictor(VariantInfo info) {
  return in_both_precisions<Implementation>("psv", std::move(info));
}

}  // namespace fringe
