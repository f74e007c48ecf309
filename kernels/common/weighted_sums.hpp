// Lets every output of a pass count, also those whose answer is too costly to know.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "fringe/kernel.hpp"
#include "kernels/common/difference.hpp"
#include "support/parallel.hpp"

namespace fringe {

// Each output goes into one sum, with a weight of its own, so that equal errors cannot cancel.
class WeightedSums {
 public:
  void add(std::uint64_t place, Complex value) {
    const std::uint64_t bits = (place + 1) * 0x9e37'79b9'7f4a'7c15 >> 40;
    const double weight = 1 + static_cast<double>(bits >> 1) * 0x1p-24;
    sums_[place % count] += (bits % 2 == 0 ? weight : -weight) * value;
    largest_ = std::max({largest_, std::abs(value.real()), std::abs(value.imag())});
    ++outputs_;
  }

  // Calls add_range(sums, begin, end) for ranges that cover [0, size), on the whole team.
  template <class AddRange>
  static WeightedSums of(std::size_t size, const AddRange& add_range) {
    std::vector<WeightedSums> parts(team_size());
    parallel_ranges(size, parts.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
      WeightedSums own;
      add_range(own, begin, end);
      parts[part] = std::move(own);
    });
    WeightedSums all;
    for (const WeightedSums& part : parts) {
      for (std::size_t n = 0; n < count; ++n) all.sums_[n] += part.sums_[n];
      all.largest_ = std::max(all.largest_, part.largest_);
      all.outputs_ += part.outputs_;
    }
    return all;
  }

  // From `factor` times `other`, over the largest output. The rounding of n outputs adds up to √n
  // times that of one, which is allowed for.
  double distance(const WeightedSums& other, Complex factor) const {
    Difference worst;
    for (std::size_t n = 0; n < count; ++n) worst.take(sums_[n], factor * other.sums_[n], n);
    const double growth = 4 * std::sqrt(1 + static_cast<double>(outputs_) / count);
    return worst.error == 0 ? 0 : worst.error / (growth * std::max(largest_, other.largest_));
  }

 private:
  static constexpr std::size_t count = 4096;

  std::vector<Complex> sums_ = std::vector<Complex>(count);
  double largest_ = 0;
  std::uint64_t outputs_ = 0;
};

// Holds each pass to the first, which shows a fault that comes and goes, wherever it strikes.
class FirstPass {
 public:
  // The pass's inputs were those of the problem times `factor`, whose magnitude is 1.
  Check compare(const WeightedSums& sums, Complex factor) {
    if (!sums_) {
      sums_ = sums;
      factor_ = factor;
    }
    // Against itself the first pass is wrong only if it is not finite.
    return {.error = sums.distance(*sums_, factor * std::conj(factor_)),
            .worst = "their weighted sums are not finite, or not those of the first pass"};
  }

 private:
  std::optional<WeightedSums> sums_;
  Complex factor_ = 1;
};

}  // namespace fringe
