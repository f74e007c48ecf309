#include <gtest/gtest.h>

#include <complex>
#include <numbers>

#include "fringe/buffer.hpp"
#include "fringe/isa.hpp"
#include "kernels/common/long_transform_plan.hpp"
#include "kernels/correlator/lane_loops.hpp"
#include "support/random.hpp"

namespace fringe {
namespace {

// Inputs outside the span's used blocks are NaN, so that reading one shows.
void expect_direct_sums(int length, Isa isa) {
  const int lanes = FRINGE_FOR_ISA(isa, correlator_lane_loops<double>)().lanes;
  Random random(length);
  const int count = 1 + static_cast<int>(random.below(length));
  Buffer<bool> used(count / InputSpan::block + 1);
  for (bool& block : used) block = &block == used.data() || random.below(3) > 0;
  const InputSpan span{static_cast<int>(random.below(length)), count, used.data()};
  const std::size_t element = std::size_t{2} * lanes;
  Buffer<double> inputs(element * count), line(element * (length + 1));
  for (std::size_t n = 0; n < inputs.size(); ++n)
    inputs[n] = used[n / element / InputSpan::block] ? random.normal() : NAN;
  const LongTransformPlan<double> plan(length);
  FRINGE_FOR_ISA(isa, transform_lines<double>)(plan.view(), true, inputs.data(), span, line.data());
  for (int tries = 0; tries < 12; ++tries) {
    const int output = static_cast<int>(random.below(length));
    const std::size_t lane = random.below(lanes);
    const auto value_at = [&](const Buffer<double>& array, int index) {
      return std::complex(array[element * index + lane], array[element * index + lanes + lane]);
    };
    std::complex<double> sum;
    for (int n = 0; n < count; ++n) {
      const double angle = -2 * std::numbers::pi * ((span.first + n) * output % length) / length;
      if (used[n / InputSpan::block]) sum += value_at(inputs, n) * std::polar(1.0, angle);
    }
    EXPECT_LT(std::abs(value_at(line, plan.position_of(output)) - sum), 1e-11) << length;
  }
}

TEST(LongTransform, EqualsTheDirectSumAtEveryLength) {
  for (const Isa isa : host_isas()) {
    for (int length = transform_length(1); length <= 3072; length = transform_length(length + 1))
      expect_direct_sums(length, isa);
  }
}

TEST(LongTransform, TakesASlightlyGreaterLengthWithFewerStages) {
  EXPECT_EQ(transform_length(36'000), 36'000);
  EXPECT_EQ(quick_transform_length(36'000), 16 * 16 * 12 * 12);
  EXPECT_EQ(quick_transform_length(1024), 1024);
}

}  // namespace
}  // namespace fringe
