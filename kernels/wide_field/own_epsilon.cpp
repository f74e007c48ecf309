#include "kernels/wide_field/own_epsilon.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe::wide_field {

double loosest_own_epsilon(double epsilon, const std::function<double(double)>& error_at) {
  constexpr double loosest = 0.5, tightest = 1e-15, resolution = 1.5;
  // A library's error changes a little from pass to pass, with the order of its threads' sums.
  const double aim = 0.9 * epsilon;
  // Below `low` values are good or refused, and above `high` they are too loose.
  double low = 0, high = HUGE_VAL, good = 0, least_error = HUGE_VAL;
  std::string refusal;
  double own = std::min(10 * epsilon, loosest);
  for (int round = 0; round < 12 && high > resolution * low; ++round) {
    double next = 4 * own;
    try {
      const double error = error_at(own);
      if (error <= aim) {
        low = good = own;
        next = own * std::clamp(aim / error, resolution, 30.0);
      } else if (low == 0 && !(error < 0.9 * least_error) && own < epsilon / 100) {
        break;  // Rounding, and not the setting, decides the error.
      } else {
        high = own;
        next = own * (error < 1 ? std::clamp(aim / error, 0.03, 1 / resolution) : 0.03);
      }
      least_error = std::min(least_error, error);
    } catch (const Unsuited& unsuited) {
      refusal = unsuited.what();
      (good > 0 ? high : low) = own;
    }
    if (low == loosest || high == tightest) break;
    own = std::clamp(next > low && next < high ? next : std::sqrt(low * high), tightest, loosest);
  }
  if (good > 0) return good;
  if (least_error == HUGE_VAL && !refusal.empty()) throw Unsuited(refusal);
  // Output that no setting brings near the answer is wrong, and the timed pass will say so.
  if (!(least_error < 0.1)) return epsilon;
  throw Unsuited(fmt::format("no setting of its own meets epsilon={}; its least error was {:.2g}",
                             epsilon, least_error));
}

}  // namespace fringe::wide_field
