#include <gmock/gmock.h>

#include "harness/budget/predictor.hpp"
#include "harness/machine/ceilings.hpp"
#include "support/random.hpp"

namespace fringe {
namespace {

// Block 0 ends in a branch to block 1 or 2, and both jump back.
double mispredicted_share(const std::function<bool(int)>& is_taken) {
  constexpr int count = 20'000;
  const budget::Instruction branch{.flow = budget::Flow::branch}, jump{.flow = budget::Flow::jump};
  const std::vector<budget::Block> blocks{{&branch, 1}, {&jump, 1}, {&jump, 1}};
  std::vector<std::uint32_t> path;
  for (int n = 0; n < count; ++n) path.insert(path.end(), {0, is_taken(n) ? 1U : 2U});
  const std::vector<bool> is_wrong = budget::Predictor().follow(path, blocks);
  return static_cast<double>(std::count(is_wrong.begin(), is_wrong.end(), true)) / count;
}

TEST(BranchPredictor, LearnsTheLengthOfALoopAndMissesHalfOfACoin) {
  EXPECT_LT(mispredicted_share([](int n) { return n % 15 != 0; }), 0.005);
  Random random(1);
  EXPECT_NEAR(mispredicted_share([&](int) { return random.below(2) == 0; }), 0.5, 0.03);
}

TEST(UsableCaches, EndWhereTheLatencyLeavesTheLevelsOwn) {
  constexpr double kib = 1024, mib = kib * kib;
  std::vector<ChainStep> steps;
  for (int power = 13; power <= 27; ++power) {
    const double bytes = std::exp2(power);
    steps.push_back({bytes, bytes <= 32 * kib
                                ? 1e-9
                                : (bytes <= mib ? 4e-9 : (bytes <= 4 * mib ? 12e-9 : 100e-9))});
  }
  const auto levels = levels_in(steps, {{1, 32 << 10, 1}, {2, 1 << 20, 1}, {3, 32 << 20, 1}});
  ASSERT_EQ(levels.size(), 4);
  EXPECT_EQ(levels[0].usable_bytes, 32 * kib);
  EXPECT_EQ(levels[1].usable_bytes, mib);
  EXPECT_EQ(levels[2].usable_bytes, 4 * mib);
  EXPECT_EQ(levels[2].seconds, 12e-9);
  EXPECT_EQ(levels[3].seconds, 100e-9);
  EXPECT_FALSE(levels[3].usable_bytes);
}

TEST(BandwidthCeilings, AreMeasuredForEachPlacementThatChoosesOtherCores) {
  using testing::ElementsAre;
  const Topology two_sockets = Topology::synthetic("package:2 core:4 pu:2");
  EXPECT_THAT(distinct_placements(two_sockets, 1), ElementsAre("compact"));
  EXPECT_THAT(distinct_placements(two_sockets, 4), ElementsAre("compact", "spread", "smt"));
  EXPECT_THAT(distinct_placements(two_sockets, 16), ElementsAre("compact"));
}

}  // namespace
}  // namespace fringe
