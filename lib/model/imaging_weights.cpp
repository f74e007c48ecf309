#include "model/imaging_weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "model/visibilities.hpp"
#include "support/text.hpp"

namespace fringe {

Weighting Weighting::named(const std::string& text) {
  const std::vector<std::string> parts = split(lower_case(text), ':');
  if (parts.size() == 1 && parts[0] == "uniform") return {Scheme::uniform};
  if (parts.size() == 1 && parts[0] == "natural") return {Scheme::natural};
  if (parts.size() == 2 && parts[0] == "briggs") {
    const double robustness = parse_number(parts[1]).value_or(HUGE_VAL);
    if (std::abs(robustness) <= 5) return {Scheme::briggs, robustness};
  }
  throw InputError(fmt::format(
      "--weight '{}': give uniform, natural, or briggs:R with R from -5 to 5, such as briggs:0.5",
      text));
}

std::string Weighting::name() const {
  if (scheme == Scheme::briggs) return fmt::format("briggs:{}", robustness);
  return scheme == Scheme::uniform ? "uniform" : "natural";
}

ImagingWeights::ImagingWeights(Weighting weighting, int width, int height, double pixel_rad)
    : weighting_(weighting),
      width_(width),
      height_(height),
      turns_per_m_hz_(pixel_rad / speed_of_light_m_per_s) {
  if (weighting.scheme == Weighting::Scheme::natural) return;
  const std::size_t cells = static_cast<std::size_t>(width) * (height / 2 + 1);
  require_memory(static_cast<double>(cells) * sizeof(double), "the density of the weights");
  sums_.resize(cells);
}

// A baseline that is too long for the pixels counts in the cell of its alias.
inline std::size_t ImagingWeights::cell_of(const std::array<double, 3>& uvw_m, double hertz) const {
  const auto turns = [&](double metres) {
    const double all = metres * hertz * turns_per_m_hz_;
    if (std::abs(all) < 0.5) return all;
    return std::isfinite(all) ? std::remainder(all, 1.0) : 0;
  };
  const double u = turns(uvw_m[0]), v = turns(uvw_m[1]);
  const int x = static_cast<int>(((v < 0 ? -u : u) + 0.5) * width_);
  return static_cast<std::size_t>(static_cast<int>(std::abs(v) * height_)) * width_ +
         std::min(x, width_ - 1);
}

template <class Real>
void ImagingWeights::count(const std::array<double, 3>& uvw_m, std::span<const double> frequency_hz,
                           const Real* weights) {
  double total = 0, squares = 0, largest = largest_;
  for (std::size_t n = 0; n < frequency_hz.size(); ++n) {
    const double weight = weights[n];
    largest = std::max(largest, weight);
    if (sums_.size() == 0) continue;
    double& sum = sums_[cell_of(uvw_m, frequency_hz[n])];
    total += weight;
    squares += weight * (2 * sum + weight);
    sum += weight;
  }
  total_ += total;
  squares_ += squares;
  largest_ = largest;
}

void ImagingWeights::settle() {
  if (weighting_.scheme == Weighting::Scheme::briggs)
    briggs_factor_ = std::pow(5 * std::pow(10.0, -weighting_.robustness), 2) * total_ / squares_;
}

template <class Real>
void ImagingWeights::weigh(const std::array<double, 3>& uvw_m, std::span<const double> frequency_hz,
                           Real* weights) const {
  for (std::size_t n = 0; n < frequency_hz.size(); ++n) {
    const double sum = sums_.size() > 0 ? sums_[cell_of(uvw_m, frequency_hz[n])] : 0;
    const double divisor = weighting_.scheme == Weighting::Scheme::uniform
                               ? sum
                               : largest_ * (1 + sum * briggs_factor_);
    weights[n] = divisor > 0 ? static_cast<Real>(weights[n] / divisor) : 0;
  }
}

template void ImagingWeights::count(const std::array<double, 3>&, std::span<const double>,
                                    const float*);
template void ImagingWeights::weigh(const std::array<double, 3>&, std::span<const double>,
                                    float*) const;
template void ImagingWeights::count(const std::array<double, 3>&, std::span<const double>,
                                    const double*);
template void ImagingWeights::weigh(const std::array<double, 3>&, std::span<const double>,
                                    double*) const;

}  // namespace fringe
