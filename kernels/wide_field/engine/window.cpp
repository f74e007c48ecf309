#include "kernels/wide_field/engine/window.hpp"

#include <array>
#include <numeric>

#include "kernels/wide_field/engine/loops.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {
namespace {

using Column = std::vector<double>;

constexpr int fitted_places = 24;    // As in tools/fit_window_table.py.
constexpr int chebyshev_nodes = 24;  // More than any polynomial has terms.

double node(int index, int count) { return std::cos(std::numbers::pi * (index + 0.5) / count); }

// Removes from `column` its parts along the orthonormal `basis`, and returns them. The second round
// makes up for the rounding of the first.
Column orthogonalise(const std::vector<Column>& basis, Column& column) {
  Column parts(basis.size());
  for (std::size_t k = 0; k < 2 * basis.size(); ++k) {
    const Column& unit = basis[k % basis.size()];
    const double part = std::inner_product(unit.begin(), unit.end(), column.begin(), 0.0);
    for (std::size_t n = 0; n < column.size(); ++n) column[n] -= part * unit[n];
    parts[k % basis.size()] += part;
  }
  return parts;
}

// The least-squares taps at any offset, by QR factorisation.
class TapFit {
 public:
  explicit TapFit(const WindowShape& shape) : shape_(shape) {
    Column corrections(fitted_places);
    for (int n = 0; n < fitted_places; ++n) corrections[n] = shape.correction(place(n));
    for (int tap = 0; tap < shape.support; ++tap) {
      Column column = wave(tap - (shape.support - 1) / 2.0);
      for (std::size_t n = 0; n < column.size(); ++n) column[n] *= corrections[n / 2];
      Column& parts = triangle_.emplace_back(orthogonalise(basis_, column));
      parts.push_back(
          std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0)));
      for (double& entry : column) entry /= parts.back();
      basis_.push_back(std::move(column));
    }
  }

  Column at(double offset) const {
    Column wanted = wave(offset);
    Column taps = orthogonalise(basis_, wanted);
    for (int tap = shape_.support - 1; tap >= 0; --tap) {
      taps[tap] /= triangle_[tap][tap];
      for (int other = 0; other < tap; ++other) taps[other] -= triangle_[tap][other] * taps[tap];
    }
    return taps;
  }

 private:
  static double place(int index) { return node(index, 2 * fitted_places); }

  Column wave(double cells) const {
    Column parts;
    for (int n = 0; n < fitted_places; ++n) {
      const Complex value = turned(cells * shape_.edge() * place(n));
      parts.insert(parts.end(), {value.real(), value.imag()});
    }
    return parts;
  }

  const WindowShape& shape_;
  std::vector<Column> basis_;
  std::vector<Column> triangle_;
};

// The Chebyshev series of a function, from its values at the nodes.
std::vector<Complex> chebyshev_series(const std::vector<Complex>& values) {
  static const auto cosines = [] {
    std::array<double, std::size_t{4} * chebyshev_nodes> table{};
    for (std::size_t n = 0; n < table.size(); ++n)
      table.at(n) = turned(static_cast<double>(n) / table.size()).real();
    return table;
  }();
  std::vector<Complex> series(chebyshev_nodes);
  for (int k = 0; k < chebyshev_nodes; ++k) {
    for (int n = 0; n < chebyshev_nodes; ++n)
      series[k] += values[n] * cosines.at(k * (2 * n + 1) % cosines.size());
    series[k] *= (k == 0 ? 1.0 : 2.0) / chebyshev_nodes;
  }
  return series;
}

int terms_for(const std::vector<Complex>& series, double tolerance) {
  int terms = chebyshev_nodes;
  for (double dropped = 0; terms > 1; --terms) {
    dropped += std::abs(series[terms - 1]);
    if (dropped > tolerance) break;
  }
  return terms;
}

// The first terms of a series in x, as powers of x / scale.
std::vector<Complex> powers_of(const std::vector<Complex>& series, int terms, double scale) {
  std::vector<Complex> powers(terms);
  Column before(terms + 1), current(terms + 1);
  current[0] = 1;
  for (int k = 0; k < terms; ++k) {
    for (int n = 0; n < terms; ++n) powers[n] += series[k] * current[n];
    for (int n = 0; n <= terms; ++n)
      before[n] = (n > 0 ? (k == 0 ? 1 : 2) * scale * current[n - 1] : 0) - before[n];
    std::swap(before, current);
  }
  return powers;
}

// Each tap is turned by `shift` cycles for each cell that it lies from the point.
std::vector<std::vector<Complex>> tap_series(const WindowShape& shape, double shift) {
  const TapFit fit(shape);
  const int support = shape.support;
  std::vector<std::vector<Complex>> taps(support, std::vector<Complex>(chebyshev_nodes));
  for (int n = 0; n < chebyshev_nodes / 2; ++n) {
    const double offset = node(n, chebyshev_nodes) / 2;
    const Column real = fit.at(offset);
    for (int tap = 0; tap < support; ++tap) {
      taps[tap][n] = real[tap] * turned(shift * (offset - tap + (support - 1) / 2.0));
      taps[support - 1 - tap][chebyshev_nodes - 1 - n] = std::conj(taps[tap][n]);
    }
  }
  for (std::vector<Complex>& tap : taps) tap = chebyshev_series(tap);
  return taps;
}

Taps taps_of(const std::vector<std::vector<Complex>>& series, int terms) {
  Taps taps{static_cast<int>(series.size()), terms, std::vector<Complex>(series.size() * terms)};
  for (int tap = 0; tap < taps.support; ++tap) {
    const std::vector<Complex> powers = powers_of(series[tap], terms, 2);
    for (int term = 0; term < terms; ++term) taps.factors[term * taps.support + tap] = powers[term];
  }
  return taps;
}

}  // namespace

double WindowShape::correction(double place) const {
  const double rest = 1 - b * place * place;
  return std::exp(a * (1 - std::sqrt(rest)) - c * std::log(rest));
}

double WindowShape::amplification(Direction direction) const {
  constexpr int places = 4;
  double squares = 0;
  for (int n = 0; n < places; ++n) squares += std::pow(correction(node(n, 2 * places)), 2) / places;
  // The taps are close to a Gaussian whose sum is 1.
  const double tap_norm = std::sqrt(1.1 / std::sqrt(support));
  return std::max(1.0,
                  tap_norm * (direction == Direction::invert ? std::sqrt(squares) : correction(1)));
}

std::span<const WindowShape> window_shapes() {
  static const std::vector<WindowShape> shapes{
#include "kernels/wide_field/engine/window_table.inc"
  };
  return shapes;
}

Complex Taps::at(int tap, double offset) const {
  Complex sum = 0;
  for (int term = terms - 1; term >= 0; --term) sum = sum * offset + factors[term * support + tap];
  return sum;
}

Taps uv_taps(const WindowShape& shape) {
  return taps_of(tap_series(shape, 0), uv_terms(shape.support));
}

Taps w_taps(const WindowShape& shape, double tolerance) {
  const auto series = tap_series(shape, shape.edge());
  int terms = 2;
  for (const std::vector<Complex>& tap : series)
    terms = std::max(terms, terms_for(tap, tolerance / (2 * shape.correction(1))));
  return taps_of(series, terms);
}

std::vector<double> correction_polynomial(const WindowShape& shape, double tolerance) {
  std::vector<Complex> values(chebyshev_nodes);
  for (int n = 0; n < chebyshev_nodes; ++n)
    values[n] = shape.correction(std::sqrt((1 + node(n, chebyshev_nodes)) / 2));
  const std::vector<Complex> series = chebyshev_series(values);
  std::vector<double> powers;
  for (const Complex power : powers_of(series, terms_for(series, tolerance), 1))
    powers.push_back(power.real());
  return powers;
}

}  // namespace fringe::wide_field
