// Between correlations, which have labels such as XX and RL, and the Stokes parameters.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/visibilities.hpp"

namespace fringe {

using Polarisations = std::vector<std::string>;

// XX XY YX YY, or RR RL LR LL.
Polarisations four_correlations(bool are_circular);
// The factors of I, Q, U and V in what `label` names. Nothing if the label is unknown.
std::optional<std::array<Complex, 4>> stokes_factors(const std::string& label);

// A Stokes parameter as the mean of two correlations, or as one alone.
class StokesSum {
 public:
  // `stokes` is I, Q, U or V. Throws InputError if those correlations do not give it.
  StokesSum(const Polarisations& labels, char stokes);

  template <class Real>
  Complex of(const std::complex<Real>* correlations) const {
    const Complex sum =
        0.5 * (Complex(correlations[first_]) + sign_ * Complex(correlations[second_]));
    return is_over_i_ ? Complex(sum.imag(), -sum.real()) : sum;
  }

  // Sets the values and weights of `block`. Both inputs hold all correlations of one visibility
  // after another, and without `weights` all are 1. A value's weight is the smaller of its
  // correlations', or zero if anything is not finite.
  template <class Real>
  void apply(std::span<const std::complex<Real>> values, std::span<const float> weights,
             VisibilityBlock& block) const;

 private:
  std::size_t count_;
  std::size_t first_ = 0;
  std::size_t second_ = 0;
  double sign_ = 1;
  bool is_over_i_ = false;
};

}  // namespace fringe
