#include "model/beam_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fringe {
namespace {

// (a, b, c) in exp(-(a x² + b x y + c y²)), for x and y in pixels.
using Quadratic = std::array<double, 3>;

constexpr double half_power = 4 * std::numbers::ln2;  // a, for a full width of one pixel.

// The least and the greatest curvature.
std::array<double, 2> curvatures(const Quadratic& form) {
  const double mean = (form[0] + form[2]) / 2, spread = std::hypot(form[0] - form[2], form[1]) / 2;
  return {mean - spread, mean + spread};
}

double determinant(const std::array<Quadratic, 3>& rows) {
  const auto& [p, q, r] = rows;
  return p[0] * (q[1] * r[2] - q[2] * r[1]) - p[1] * (q[0] * r[2] - q[2] * r[0]) +
         p[2] * (q[0] * r[1] - q[1] * r[0]);
}

// The normal equations at one guess.
struct Misfit {
  Misfit(std::span<const double> psf, int side, int box, const Quadratic& form) {
    for (int y = -box / 2; y < box / 2; ++y) {
      for (int x = -box / 2; x < box / 2; ++x) {
        const Quadratic terms{1.0 * x * x, 1.0 * x * y, 1.0 * y * y};
        const double power = form[0] * terms[0] + form[1] * terms[1] + form[2] * terms[2];
        const double model = power < 30 ? std::exp(-power) : 0;
        const double excess = model - psf[(y + side / 2) * side + x + side / 2];
        squares += excess * excess;
        for (std::size_t i = 0; model > 0 && i < 3; ++i) {
          downhill.at(i) += excess * model * terms.at(i);
          for (std::size_t j = 0; j < 3; ++j)
            normal.at(i).at(j) += model * model * terms.at(i) * terms.at(j);
        }
      }
    }
  }

  // Levenberg and Marquardt's step, by Cramer's rule.
  Quadratic stepped(Quadratic form, double damping) const {
    std::array<Quadratic, 3> damped = normal;
    for (std::size_t i = 0; i < 3; ++i) damped.at(i).at(i) *= 1 + damping;
    for (std::size_t i = 0; i < 3; ++i) {
      std::array<Quadratic, 3> replaced = damped;
      replaced.at(i) = downhill;
      form.at(i) += determinant(replaced) / determinant(damped);
    }
    return form;
  }

  double squares = 0;
  Quadratic downhill{};
  std::array<Quadratic, 3> normal{};
};

Quadratic fitted_in_box(std::span<const double> psf, int side, int box, Quadratic form) {
  Misfit best(psf, side, box, form);
  double damping = 1e-3;
  for (int round = 0; round < 200 && damping < 1e6; ++round) {
    const Quadratic tried = best.stepped(form, damping);
    damping *= 10;
    // A line of antennas has no width along one axis. The image's own stands for it.
    if (!(curvatures(tried)[0] > half_power / side / side)) continue;
    const Misfit misfit(psf, side, box, tried);
    if (misfit.squares > best.squares) continue;
    const bool has_settled = best.squares - misfit.squares < 1e-9 * best.squares;
    form = tried;
    best = misfit;
    damping /= 100;
    if (has_settled) break;
  }
  return form;
}

}  // namespace

PsvProblem::Shape fit_beam(std::span<const double> psf, int side, double pixel_rad,
                           double finest_rad) {
  double major = finest_rad / pixel_rad;
  Quadratic form{half_power / major / major, 0, half_power / major / major};
  const int reach = side / 2;
  for (int box = 0; box < std::min(8 * major, 2.0 * reach);) {
    box = 2 * static_cast<int>(std::min<double>(std::ceil(5 * std::max(major, 1.0)), reach));
    form = fitted_in_box(psf, side, box, form);
    major = std::sqrt(half_power / curvatures(form)[0]);
  }
  return {major * pixel_rad, std::sqrt(half_power / curvatures(form)[1]) * pixel_rad,
          std::atan2(-form[1], form[0] - form[2]) / 2};
}

}  // namespace fringe
