// How much of an integration each baseline has data for.
#pragma once

#include <vector>

#include "formats/vdif.hpp"
#include "kernels/correlator/problem.hpp"

namespace fringe::jobs {

class BaselineWeights {
 public:
  BaselineWeights(const correlator::Problem& problem, const vdif::Recording& recording);

  // For each baseline, the samples that are valid in both streams after their delays, in blocks.
  std::vector<double> of(Interval blocks) const;

 private:
  std::int64_t length_;
  std::vector<std::vector<Interval>> valid_;  // For each stream, in the reference point's time.
};

}  // namespace fringe::jobs
