#include "model/polarisations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {

Polarisations four_correlations(bool are_circular) {
  return split(are_circular ? "RR RL LR LL" : "XX XY YX YY", ' ');
}

std::optional<std::array<Complex, 4>> stokes_factors(const std::string& label) {
  constexpr Complex i(0, 1);
  static const std::map<std::string, std::array<Complex, 4>> factors{
      {"I", {1, 0, 0, 0}},  {"Q", {0, 1, 0, 0}},  {"U", {0, 0, 1, 0}},   {"V", {0, 0, 0, 1}},
      {"XX", {1, 1, 0, 0}}, {"XY", {0, 0, 1, i}}, {"YX", {0, 0, 1, -i}}, {"YY", {1, -1, 0, 0}},
      {"RR", {1, 0, 0, 1}}, {"RL", {0, 1, i, 0}}, {"LR", {0, 1, -i, 0}}, {"LL", {1, 0, 0, -1}}};
  const auto found = factors.find(label);
  return found == factors.end() ? std::nullopt : std::optional(found->second);
}

StokesSum::StokesSum(const Polarisations& labels, char stokes) : count_(labels.size()) {
  struct Way {
    char stokes;
    const char *first, *second;
    double sign = 1;
    bool is_over_i = false;
  };
  // In the order of preference. One hand alone is I only where the sky is not polarised.
  static const std::vector<Way> ways{{'I', "I", "I"},
                                     {'I', "XX", "YY"},
                                     {'I', "RR", "LL"},
                                     {'I', "XX", "XX"},
                                     {'I', "YY", "YY"},
                                     {'I', "RR", "RR"},
                                     {'I', "LL", "LL"},
                                     {'Q', "Q", "Q"},
                                     {'Q', "XX", "YY", -1},
                                     {'Q', "RL", "LR"},
                                     {'U', "U", "U"},
                                     {'U', "XY", "YX"},
                                     {'U', "RL", "LR", -1, true},
                                     {'V', "V", "V"},
                                     {'V', "XY", "YX", -1, true},
                                     {'V', "RR", "LL", -1}};
  for (const Way& way : ways) {
    first_ = std::ranges::find(labels, way.first) - labels.begin();
    second_ = std::ranges::find(labels, way.second) - labels.begin();
    sign_ = way.sign;
    is_over_i_ = way.is_over_i;
    if (way.stokes == stokes && first_ < count_ && second_ < count_) return;
  }
  throw InputError(fmt::format("its polarisations {} do not give Stokes {}; choose with --stokes",
                               join(labels, " "), stokes));
}

template <class Real>
void StokesSum::apply(std::span<const std::complex<Real>> values, std::span<const float> weights,
                      VisibilityBlock& block) const {
  block.values.resize(values.size() / count_);
  block.weights.resize(block.values.size());
  for (std::size_t n = 0; n < block.values.size(); ++n) {
    const Complex value = of(&values[n * count_]);
    const float first = weights.empty() ? 1 : weights[n * count_ + first_];
    const float second = weights.empty() ? 1 : weights[n * count_ + second_];
    const bool counts =
        first > 0 && second > 0 && std::isfinite(value.real() + value.imag() + first + second);
    block.values[n] = counts ? value : 0;
    block.weights[n] = counts ? std::min(first, second) : 0;
  }
}
template void StokesSum::apply(std::span<const std::complex<float>>, std::span<const float>,
                               VisibilityBlock&) const;
template void StokesSum::apply(std::span<const Complex>, std::span<const float>,
                               VisibilityBlock&) const;

}  // namespace fringe
