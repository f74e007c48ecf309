#include "kernels/common/long_transform_plan.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

namespace fringe {
namespace {

constexpr int last_radix = 16;

// The fewest stages whose product is `length`, the largest radix first. Empty if there are none.
std::vector<int> radices_of(int length, int largest = 12) {
  std::vector<int> best;
  for (const int radix : {8, 12, 10, 6, 5, 4, 3, 2}) {
    if (radix > largest || length % radix != 0) continue;
    if (radix == length) return {radix};
    std::vector<int> rest = radices_of(length / radix, radix);
    if (rest.empty() || (!best.empty() && rest.size() + 1 >= best.size())) continue;
    rest.insert(rest.begin(), radix);
    best = std::move(rest);
  }
  return best;
}

// A stage of 16 comes only just before the last. Earlier, its points would fill a set of the cache.
std::vector<int> stages_of(int length) {
  std::vector<int> plain = radices_of(length / last_radix);
  if (length % (16 * last_radix) != 0) return plain;
  std::vector<int> wide = radices_of(length / (16 * last_radix));
  wide.push_back(16);
  return wide.size() > 1 && wide.size() < plain.size() ? wide : plain;
}

}  // namespace

int transform_length(double least) {
  for (int blocks = std::max(2, static_cast<int>(std::ceil(least / last_radix)));; ++blocks) {
    int rest = blocks;
    for (const int prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return blocks * last_radix;
  }
}

// The first stage, the last and the moves around them cost about as much as four others.
double transform_cost(int length) {
  return length * static_cast<double>(stages_of(length).size() + 4);
}

int quick_transform_length(double least) {
  int best = transform_length(least);
  for (int length = best; length < 1.1 * least; length = transform_length(length + 1)) {
    if (transform_cost(length) < transform_cost(best)) best = length;
  }
  return best;
}

template <class Real>
LongTransformPlan<Real>::LongTransformPlan(int length) : view_{.length = length} {
  // Products of two short tables give every root to double precision, with few sines.
  constexpr int fine = 128;
  const auto root_at = [&](int n) {
    return std::polar(1.0, -2 * std::numbers::pi * (2 * n > length ? n - length : n) / length);
  };
  std::vector<std::complex<double>> small(fine), large(length / fine + 1);
  for (int n = 0; n < fine; ++n) small[n] = root_at(n);
  for (int n = 0; n <= length / fine; ++n) large[n] = root_at(n * fine);
  int part = length;
  for (const int radix : stages_of(length)) {
    std::vector<Real>& table = twiddles_.emplace_back();
    table.reserve(std::size_t{2} * part);
    for (int i = 0, step = length / part; i < part / radix; ++i) {
      for (int k = 0; k < radix; ++k) {
        const std::complex<double> root = large[i * k * step / fine] * small[i * k * step % fine];
        table.push_back(static_cast<Real>(root.real()));
        table.push_back(static_cast<Real>(root.imag()));
      }
    }
    view_.radices[view_.stages] = radix;
    view_.twiddles[view_.stages++] = table.data();
    part /= radix;
  }
}

template <class Real>
int LongTransformPlan<Real>::position_of(int output) const {
  int position = 0;
  for (int stage = 0; stage < view_.stages; ++stage) {
    position = position * view_.radices[stage] + output % view_.radices[stage];
    output /= view_.radices[stage];
  }
  return position * last_radix + output;
}

template class LongTransformPlan<float>;
template class LongTransformPlan<double>;

}  // namespace fringe
