#include "harness/sweep/tuning.hpp"

#include <cmath>

#include "support/random.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

using testing::ElementsAre;

SearchSpace space_of(const std::string& variant) {
  SearchSpace space{{variant, {}}, {}};
  space.start.params.set("precision", "f64");
  for (const char* name : {"a", "b"}) {
    space.start.params.set(name, std::int64_t{0});
    space.choices.push_back({name, values_to_try(Parameter::integer(name, 0, 0, 128, ""))});
  }
  return space;
}

// The least is 0.1 s, for "good" at a = 8 and b = 64.
double true_seconds(const Point& point) {
  const auto distance = [&](const char* name, double best) {
    return std::abs(std::log2(std::max<double>(0.5, point.params.integer(name)) / best));
  };
  const double base = point.variant == "good" ? 0.1 : (point.variant == "slow" ? 100 : 0.13);
  return base * (1 + 0.15 * distance("a", 8)) * (1 + 0.15 * distance("b", 64));
}

// A machine on which a fifth of the runs are slowed, and "wrong" gives no time.
struct Simulation {
  Random random;
  double clock_s = 0;

  Bench bench() {
    return {[this](const Point& point, double timeout_s) -> std::optional<double> {
              const double seconds = true_seconds(point) * (random.normal() > 0.84 ? 1.5 : 1);
              clock_s += std::min(seconds, timeout_s);
              if (seconds > timeout_s || point.variant == "wrong") return std::nullopt;
              return seconds;
            },
            [this] { return clock_s; }};
  }
};

const std::vector<SearchSpace> spaces{space_of("usual"), space_of("slow"), space_of("wrong"),
                                      space_of("good")};

TEST(Tuning, FindsTheBestPointDespiteSlowSpells) {
  for (int seed = 1; seed <= 20; ++seed) {
    Simulation simulation{Random(seed)};
    const Tuned tuned = search(spaces, simulation.bench(), 60);
    EXPECT_LT(true_seconds(tuned.finalists.at(0).point), 0.11) << seed;
    EXPECT_EQ(tuned.finalists.back().point.params, spaces[0].start.params);
    EXPECT_FALSE(tuned.ran_out_of_time);
  }
}

TEST(Tuning, KeepsToAnyBudget) {
  for (const double budget_s : {0.1, 0.7, 1.0, 3.0, 10.0}) {
    Simulation simulation{Random(1)};
    const Tuned tuned = search(spaces, simulation.bench(), budget_s);
    EXPECT_LE(simulation.clock_s, budget_s + 1e-9);
    EXPECT_TRUE(tuned.ran_out_of_time);
    EXPECT_EQ(tuned.finalists.empty(), budget_s == 0.1);
  }
}

TEST(Tuning, TriesValuesRoundTheDefaultAndWithinTheBounds) {
  using N = std::int64_t;
  EXPECT_THAT(values_to_try(Parameter::power_of_two("p", 32, 16, 64, "")),
              ElementsAre(Value(N{16}), Value(N{32}), Value(N{64})));
  EXPECT_THAT(values_to_try(Parameter::integer("z", 4, 0, 4, "")),
              ElementsAre(Value(N{0}), Value(N{1}), Value(N{2}), Value(N{4})));
  EXPECT_THAT(values_to_try(Parameter::choice("c", {"x", "y"}, "")),
              ElementsAre(Value("x"), Value("y")));
  EXPECT_THAT(values_to_try(Parameter::real("r", 1, 0, 2, "")), ElementsAre());
}

}  // namespace
}  // namespace fringe
