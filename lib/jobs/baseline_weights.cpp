#include "jobs/baseline_weights.hpp"

#include <algorithm>
#include <cmath>

namespace fringe::jobs {
namespace {

// Where the coarse delay puts a stream's sample. The delay is that of the block where it lands.
std::int64_t delayed(std::int64_t sample, const DelayPolynomial& delay,
                     const correlator::Problem& problem) {
  const double rate_hz = problem.voltages.rate_hz;
  std::int64_t place = sample;
  // A delay changes by at most a hundredth of the time, so each step gains two digits.
  for (int step = 0; step < 8; ++step) {
    const std::int64_t block =
        std::clamp<std::int64_t>(place / problem.length, 0, problem.blocks() - 1);
    const double middle_s = (static_cast<double>(block) + 0.5) * problem.length / rate_hz;
    place = sample - static_cast<std::int64_t>(std::floor(0.5 - rate_hz * delay.at(middle_s)));
  }
  return place;
}

std::int64_t shared_samples(std::span<const Interval> a, std::span<const Interval> b,
                            Interval within) {
  std::int64_t count = 0;
  while (!a.empty() && !b.empty()) {
    count += a[0].within(b[0]).within(within).size();
    std::span<const Interval>& behind = a[0].end < b[0].end ? a : b;
    behind = behind.subspan(1);
  }
  return count;
}

}  // namespace

BaselineWeights::BaselineWeights(const correlator::Problem& problem,
                                 const vdif::Recording& recording)
    : length_(problem.length) {
  for (int stream = 0; stream < problem.voltages.streams; ++stream) {
    std::vector<Interval>& valid = valid_.emplace_back(recording.valid_samples(stream));
    if (!problem.has_delays()) continue;
    const DelayPolynomial& delay = problem.delays[stream];
    for (Interval& part : valid)
      part = {delayed(part.first, delay, problem), delayed(part.end, delay, problem)};
  }
}

std::vector<double> BaselineWeights::of(Interval blocks) const {
  const Interval samples{blocks.first * length_, blocks.end * length_};
  std::vector<std::span<const Interval>> parts;
  parts.reserve(valid_.size());
  for (const std::vector<Interval>& valid : valid_) {
    const auto first = std::ranges::upper_bound(valid, samples.first, {}, &Interval::end);
    parts.emplace_back(
        first, std::ranges::lower_bound(first, valid.end(), samples.end, {}, &Interval::first));
  }
  std::vector<double> weights;
  for (std::size_t j = 0; j < parts.size(); ++j) {
    for (std::size_t i = 0; i <= j; ++i) {
      weights.push_back(static_cast<double>(shared_samples(parts[i], parts[j], samples)) /
                        static_cast<double>(length_));
    }
  }
  return weights;
}

}  // namespace fringe::jobs
