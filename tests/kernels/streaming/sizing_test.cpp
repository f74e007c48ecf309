#include "kernels/streaming/sizing.hpp"

#include <gtest/gtest.h>

namespace fringe::streaming {
namespace {

// Five million samples a second, which leaves one machine 200 ns for each.
const Telescope telescope{.baselines = 1000, .channels = 50'000, .integration_s = 10};

std::pair<double, std::string> sized(const SampleTimes& times) {
  const Sizing sizing = size_for(telescope, times);
  return {sizing.machines, sizing.limit};
}

TEST(StreamingSizing, RoundsUpAndNamesTheLimit) {
  using Result = std::pair<double, std::string>;
  EXPECT_EQ(telescope.samples_per_second(), 5e6);
  EXPECT_EQ(sized({200e-9, 1e-9, 1e-9}), Result(1, "compute"));
  EXPECT_EQ(sized({201e-9, 1e-9, 1e-9}), Result(2, "compute"));
  EXPECT_EQ(sized({1e-9, 3 * 200e-9, 1e-9}), Result(3, "stream"));
  EXPECT_EQ(sized({1e-6, 2e-6, 50.1e-6}), Result(251, "input"));
  EXPECT_EQ(sized({1e-12, 0, 0}), Result(1, "compute"));
}

TEST(StreamingSizing, ChargesTheElapsedTimeToTheBusierSide) {
  Statistics pass{.elapsed_s = 10,
                  .master_s = 3,
                  .workers = {{.samples = 40, .work_s = 6}, {.samples = 60, .work_s = 9}}};
  SampleTimes times = sample_times(pass, 800);
  EXPECT_DOUBLE_EQ(times.compute_s, 0.1);
  EXPECT_DOUBLE_EQ(times.stream_s, 0.03);
  EXPECT_DOUBLE_EQ(times.input_s, 0.01);
  pass.master_s = 9;
  times = sample_times(pass, 800);
  EXPECT_DOUBLE_EQ(times.compute_s, 0.075);
  EXPECT_DOUBLE_EQ(times.stream_s, 0.1);
}

}  // namespace
}  // namespace fringe::streaming
