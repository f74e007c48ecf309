#pragma once

#include <vector>

#include "kernels/common/long_transform.hpp"

namespace fringe {

// The least length from `least` on that a long transform takes: 16 times a product of 2, 3 and 5.
int transform_length(double least);
// The same, or a slightly greater one that takes fewer stages.
int quick_transform_length(double least);
// Of such a length, in elements that go through a stage.
double transform_cost(int length);

// Owns the tables of a long transform.
template <class Real>
class LongTransformPlan {
 public:
  // REQUIRES: transform_length(length) == length.
  explicit LongTransformPlan(int length);
  LongTransformPlan(const LongTransformPlan&) = delete;
  LongTransformPlan& operator=(const LongTransformPlan&) = delete;

  const LongTransform<Real>& view() const { return view_; }
  int position_of(int output) const;

 private:
  std::vector<std::vector<Real>> twiddles_;
  LongTransform<Real> view_;
};

}  // namespace fringe
