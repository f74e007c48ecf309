// The measurement equation as it is written, with the C library's sine and cosine for every term.
// Phases are in double in both precisions. It is the baseline that the others are ranked against.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "fringe/psv.hpp"

namespace fringe::psv {
namespace {

constexpr double pi_over_c = std::numbers::pi / PsvProblem::light_m_per_s;

double dot(const PsvProblem::Vector& a, const PsvProblem::Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

double sinc(double x) { return x == 0 ? 1 : std::sin(x) / x; }

template <class Real>
class Reference final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& /*settings*/) override {
    problem_ = problem;
  }

  void run(const PsvValues<Real>& values) override {
    std::ranges::fill(values.visibilities, Value());
    for (std::size_t row = 0; row < problem_.rows(); ++row) {
      for (std::size_t source = 0; source < problem_.sources(); ++source)
        add_source(values, row, source);
    }
  }

 private:
  using Value = std::complex<Real>;
  using Matrix = std::array<Value, 4>;

  void add_source(const PsvValues<Real>& values, std::size_t row, std::size_t source) const {
    const PsvProblem::Vector& direction = problem_.directions[source];
    const double path_m = dot(problem_.uvw_m[row], direction);
    const double drift_m = problem_.uvw_m_per_s.empty()
                               ? 0
                               : problem_.integration_s * dot(problem_.uvw_m_per_s[row], direction);
    const double extent = extent_of(row, source);
    for (std::size_t channel = 0; channel < problem_.channels(); ++channel) {
      const double per_m = pi_over_c * problem_.frequency_hz[channel];
      double factor = sinc(per_m * drift_m);
      if (!problem_.channel_width_hz.empty())
        factor *= sinc(pi_over_c * problem_.channel_width_hz[channel] * path_m);
      if (extent != 0) factor *= std::exp(-per_m * per_m * extent);
      const Value response(factor * std::polar(1.0, -2 * per_m * path_m));

      const Real* const flux_jy =
          &values.flux_jy[(source * problem_.channels() + channel) * problem_.stokes_count()];
      Value* const out =
          &values.visibilities[(row * problem_.channels() + channel) * problem_.correlations()];
      if (problem_.correlations() == 1) {
        *out += *flux_jy * response;
        continue;
      }
      Matrix seen = brightness(flux_jy);
      if (problem_.has_jones()) seen = with_jones(seen, values, row, source, channel);
      for (int k = 0; k < 4; ++k) out[k] += seen[k] * response;
    }
  }

  // A Gaussian's factor is exp(-(π f / c)² · extent).
  double extent_of(std::size_t row, std::size_t source) const {
    if (problem_.shapes.empty()) return 0;
    const auto [major, minor, angle] = problem_.shapes[source];
    const auto [u, v, w] = problem_.uvw_m[row];
    const double along = major * (u * std::sin(angle) + v * std::cos(angle));
    const double across = minor * (u * std::cos(angle) - v * std::sin(angle));
    return (along * along + across * across) / (4 * std::numbers::ln2);
  }

  Matrix brightness(const Real* flux_jy) const {
    const Real i = flux_jy[0];
    if (problem_.stokes == PsvProblem::Stokes::i) return {i, 0, 0, i};
    const Real q = flux_jy[1];
    const Real u = flux_jy[2];
    const Real v = flux_jy[3];
    if (problem_.feeds == PsvProblem::Feeds::linear)
      return {i + q, Value(u, v), Value(u, -v), i - q};
    return {i + v, Value(q, u), Value(q, -u), i - v};
  }

  Matrix with_jones(const Matrix& b, const PsvValues<Real>& values, std::size_t row,
                    std::size_t source, std::size_t channel) const {
    const PsvProblem::JonesRow where = problem_.jones_rows[row];
    const auto matrix_of = [&](std::size_t station) {
      const std::size_t beam =
          (where.time * problem_.sources() + source) * problem_.jones_stations + station;
      return &values
                  .jones[4 * (beam * problem_.jones_channels + channel % problem_.jones_channels)];
    };
    const Value* const p = matrix_of(where.first);
    const Value* const q = matrix_of(where.second);
    Matrix seen;
    for (int i = 0; i < 2; ++i) {
      const Value left = p[2 * i] * b[0] + p[2 * i + 1] * b[2];
      const Value right = p[2 * i] * b[1] + p[2 * i + 1] * b[3];
      for (int j = 0; j < 2; ++j)
        seen[2 * i + j] = left * std::conj(q[2 * j]) + right * std::conj(q[2 * j + 1]);
    }
    return seen;
  }

  PsvProblem problem_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(predictor<Reference>({
      .name = "reference",
      .idea = "A scalar loop with the C library's sine and cosine for every term",
  }));
}

}  // namespace fringe::psv
