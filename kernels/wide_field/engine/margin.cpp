#include "kernels/wide_field/engine/margin.hpp"

#include <array>

namespace fringe::wide_field {
namespace {

constexpr int fine_pixels = 768;    // A multiple of every subgrid's side.
constexpr int probed_pixels = 384;  // Enough for a footprint that spreads over any subgrid.
constexpr int farthest_cell = 160;

// x² from 0 to 1/2, unchanged up to `edge`. Its slope then fades over `length` along the integral
// of a bump of the given sharpness, so that the function is smooth when it is repeated.
std::vector<double> bent_squares(double edge, double length, double sharpness) {
  std::vector<double> faded(fine_pixels + 1);
  for (int n = 0; n < fine_pixels; ++n) {
    const double place = 2 * (1.0 * n / fine_pixels - edge) / length - 1;
    const double root = std::sqrt(std::max(0.0, 1 - place * place));
    faded[n + 1] = faded[n] + (root > 0 ? std::cosh(sharpness * root) - 1 : 0);
  }
  const auto rise = [&](int n) { return (2 * n + 1) * (1 - faded[n + 1] / faded.back()); };
  std::vector<double> squares(fine_pixels / 2 + 1);
  for (int n = 0; n < fine_pixels / 2; ++n)
    squares[n + 1] = squares[n] + (rise(n) - rise(fine_pixels - 1 - n)) / fine_pixels / fine_pixels;
  return squares;
}

class MarginProbe {
 public:
  MarginProbe(const Recipe& recipe, Direction direction, double tolerance)
      : recipe_(recipe), direction_(direction) {
    // The misplaced part is missing where it belongs, and also present where it does not.
    limit_ = tolerance / (2 * recipe.w_window->amplification(direction));
    for (int n = 0; n < places; ++n) {
      const double place = std::cos(std::numbers::pi * n / (places - 1));
      steps_.at(n) = turned(place * recipe.uv_window->edge());
      corrections_.at(n) = std::pow(recipe.uv_window->correction(place), 2);
    }
  }

  // Along an axis of the padded field that is `across` wide, where the other adds `other` to r².
  int margin(const std::vector<double>& squares, double across, double other, double offset) const {
    const std::vector<Complex> spread = spread_of(squares, across, other, offset);
    const int support = recipe_.support();
    std::vector<double> taps(support);
    for (int tap = 0; tap < support; ++tap) taps[tap] = recipe_.uv_taps.at(tap, 0.5).real();
    std::array<Complex, places> lost{};
    for (int cell = farthest_cell - support; cell > 0; --cell) {
      Complex value = 0;
      for (int tap = 0; tap < support; ++tap) value += taps[tap] * spread[cell + support - 1 - tap];
      double sum = 0, largest = 0;
      for (int n = 0; n < places; ++n) {
        lost.at(n) = lost.at(n) * steps_.at(n) + value;
        sum += std::norm(lost.at(n)) * corrections_.at(n) / places;
        largest = std::max(largest, std::norm(lost.at(n)) * corrections_.at(n));
      }
      if ((direction_ == Direction::invert ? sum : largest) > limit_ * limit_) return cell;
    }
    return 0;
  }

 private:
  static constexpr int places = 9;

  // The Fourier series of the sum of one point's screens, which is even.
  std::vector<Complex> spread_of(const std::vector<double>& squares, double across, double other,
                                 double offset) const {
    static const std::vector<double> cosines = [] {
      std::vector<double> table(probed_pixels);
      for (int n = 0; n < probed_pixels; ++n) table[n] = turned(1.0 * n / probed_pixels).real();
      return table;
    }();
    const int w_support = recipe_.w_support();
    std::vector<Complex> taps(w_support), spread(farthest_cell);
    for (int tap = 0; tap < w_support; ++tap) taps[tap] = recipe_.w_taps.at(tap, offset);
    for (int x = 0; x <= probed_pixels / 2; ++x) {
      const double r2 = squares[x * fine_pixels / probed_pixels] * across * across + other;
      const double turns = -n_minus_1(r2) * recipe_.plane_step;
      const Complex step = turned(turns);
      Complex sum = 0;
      for (int tap = w_support - 1; tap >= 0; --tap) sum = sum * step + taps[tap];
      sum *= turned(turns * (recipe_.height - w_support) / 2) *
             ((x % (probed_pixels / 2) == 0 ? 1.0 : 2.0) / probed_pixels);
      for (int cell = 0, angle = 0; cell < farthest_cell; ++cell) {
        spread[cell] += sum * cosines[angle];
        angle += angle + x < probed_pixels ? x : x - probed_pixels;
      }
    }
    return spread;
  }

  const Recipe& recipe_;
  Direction direction_;
  double limit_;
  std::array<Complex, places> steps_{};
  std::array<double, places> corrections_{};
};

}  // namespace

double estimated_margin(const Recipe& recipe, const Field& field, double tolerance) {
  const double edge = recipe.uv_window->edge(), guard = 0.5 - edge;
  const double across = std::max(recipe.grid_width, recipe.grid_height) * field.pixel_rad;
  const double l = edge * across, m = std::max(-field.l(0), -field.m(0));
  const double bent = l + 0.4 * guard * across;
  if (bent * bent + m * m > 0.95) return HUGE_VAL;
  // The screen's frequency at the image's edge, in cells. The rest is a fit to fit_margin().
  const double w = (recipe.height / 2.0 + 0.23 * recipe.w_support()) * recipe.plane_step;
  const double chirp = w * across * l / std::sqrt(1 - bent * bent - m * m);
  const double digits = std::log(1 + std::min(chirp, 1.0) * 0.005 / tolerance);
  return chirp + digits * (0.122 / guard - 0.11 * std::cbrt(chirp)) +
         0.93 * std::sqrt(digits * chirp / edge);
}

void fit_margin(Recipe& recipe, const Field& field, Direction direction, double tolerance) {
  const MarginProbe probe(recipe, direction, tolerance);
  // Each axis, with the largest that the other adds.
  std::vector<std::pair<double, double>> axes{
      {recipe.grid_width * field.pixel_rad, field.m(0) * field.m(0)},
      {recipe.grid_height * field.pixel_rad, field.l(0) * field.l(0)}};
  std::ranges::sort(axes, std::greater());
  if (axes[0] == axes[1]) axes.pop_back();
  const double edge = recipe.uv_window->edge(), digits = -std::log(tolerance);
  std::vector<double> best;
  recipe.margin = farthest_cell + 1;
  for (const double length : {1.0, 0.7, 0.45, 0.3}) {
    for (const double sharpness : {0.6, 0.75, 0.9}) {
      std::vector<double> squares = bent_squares(edge, length * (1 - 2 * edge), sharpness * digits);
      const int margin = probe.margin(squares, axes[0].first, axes[0].second, 0.5);
      if (margin >= recipe.margin) continue;
      recipe.margin = margin;
      best = std::move(squares);
    }
  }
  for (const auto& [across, other] : axes) {
    recipe.margin =
        std::max({recipe.margin, probe.margin(best, across, 0, 0.5),
                  probe.margin(best, across, other, 0.5), probe.margin(best, across, other, 0)});
  }
  recipe.squares.clear();
  for (int x = 0; x <= recipe.subgrid / 2; ++x)
    recipe.squares.push_back(best[x * fine_pixels / recipe.subgrid]);
}

}  // namespace fringe::wide_field
