// What every gridder and degridder inherits by registering.
#include "tests/kernels/gridding/conformance.hpp"

#include "harness/sweep/sweep.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/gridding/answer.hpp"

namespace fringe::conformance {
namespace {

using uv::Direction;

std::string describe(const Sizes& s, const Settings& settings) {
  return (testing::Message() << "side " << s.side << ", support " << s.support << ", oversampling "
                             << s.oversampling << ", planes " << s.planes << ", baselines "
                             << s.baselines << ", channels " << s.channels << ", beams " << s.beams
                             << ", " << to_text(settings))
      .GetString();
}

// Each size of vector has its own remainders, and large kernels are cut in other ways.
std::vector<Sizes> many_supports() {
  std::vector<Sizes> all;
  for (const int support : {1, 2, 3, 4, 8, 9, 15, 16, 17, 24, 31, 32, 33, 50, 65, 97, 128, 129}) {
    all.push_back({.side = support + 45,
                   .support = support,
                   .oversampling = support > 40 ? 1 : 2,
                   .planes = 2,
                   .baselines = 4,
                   .channels = 5});
  }
  return all;
}

class EveryGridder : public testing::TestWithParam<std::string> {
 protected:
  const VariantInfo& variant_ = registry().variant("gridding", GetParam());

  void expect_right(Sizes sizes, const Settings& settings, Random& random, int passes = 1) const {
    sizes.gentle = variant_.tolerance.has_value();
    uv::Problem problem = random_problem(sizes, Direction::gridding, random);
    const Grid actual =
        gridded(variant_, settings, problem.geometry(), problem.values.span(), passes);
    for (Complex& value : problem.values) value *= passes;
    const Grid expected = gridding::expected_grid(problem.geometry(), problem.values.span());
    ASSERT_FALSE(expected.occupied_tiles().empty());
    const bool conjugates = gridding::as_gridder(variant_.create(settings), false)->conjugates();
    const Check check = gridding::compare_grids(actual, expected, {.hermitian = conjugates});
    // A NaN error fails this comparison.
    EXPECT_LE(check.error, tolerance(variant_, settings))
        << describe(sizes, settings) << ": " << check.worst;
  }
};

TEST_P(EveryGridder, MatchesThePlainSumAtAwkwardSizesAndSettings) {
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const Sizes sizes = random_sizes(random);
    expect_right(sizes, random_settings(variant_, random), random);
  }
}

TEST_P(EveryGridder, TakesAnySupport) {
  Random random(1);
  for (const Sizes& sizes : many_supports())
    expect_right(sizes, random_settings(variant_, random), random);
}

TEST_P(EveryGridder, AddsToWhatTheGridHoldsAndKeepsNothingOfARun) {
  Random random(2);
  expect_right({}, default_settings(variant_, 2), random, 3);
}

TEST_P(EveryGridder, SharesADenseCoreAndALargeGridAmongThreads) {
  Random random(3);
  expect_right({.side = 1100, .support = 5, .baselines = 400, .channels = 16},
               default_settings(variant_, 5), random);
}

TEST_P(EveryGridder, TakesFewerValuesThanACacheLineHolds) {
  Random random(4);
  expect_right({.baselines = 1, .channels = 1}, default_settings(variant_, 2), random);
}

// The sum of conj(G) · grid(v) over the cells is the sum of conj(degrid(G)) · v over the
// visibilities.
TEST_P(EveryGridder, IsTheAdjointOfEveryExactDegridder) {
  for (const bool beams : {false, true}) {
    Random random(5);
    uv::Case made = degridding::make_case(
        random_problem({.support = 6, .beams = beams, .gentle = variant_.tolerance.has_value()},
                       Direction::degridding, random));
    const Geometry geometry = made.problem.geometry();
    for (Complex& value : made.problem.values) value = {random.normal(), random.normal()};
    const Settings settings = default_settings(variant_, 2);
    const Grid grid = gridded(variant_, settings, geometry, made.problem.values.span());
    Complex over_cells = 0;
    double scale = 0;
    for (int y = 0; y < grid.side(); ++y) {
      for (int x = 0; x < grid.side(); ++x) {
        over_cells += std::conj(made.grid.value(x, y)) * grid.value(x, y);
        scale += std::abs(grid.value(x, y));
      }
    }
    ASSERT_GT(std::abs(over_cells), 1e-3 * scale);
    for (const VariantInfo* degridder : registry().variants("degridding")) {
      if (degridder->tolerance) continue;
      const std::vector<Complex> model =
          degridded(*degridder, default_settings(*degridder, 2), geometry, made.grid);
      Complex over_values = 0;
      for (std::size_t n = 0; n < model.size(); ++n)
        over_values += std::conj(model[n]) * made.problem.values[n];
      EXPECT_LE(std::abs(over_cells - over_values), variant_.tolerance.value_or(1e-13) * scale)
          << degridder->name << " " << beams;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Registered, EveryGridder, testing::ValuesIn(variant_names("gridding")),
                         test_name);

class EveryDegridder : public testing::TestWithParam<std::string> {
 protected:
  const VariantInfo& variant_ = registry().variant("degridding", GetParam());

  void expect_right(Sizes sizes, const Settings& settings, Random& random) const {
    sizes.gentle = variant_.tolerance.has_value();
    const uv::Case made =
        degridding::make_case(random_problem(sizes, Direction::degridding, random));
    const Check check = degridding::compare_values(
        degridded(variant_, settings, made.problem.geometry(), made.grid), made);
    EXPECT_LE(check.error, tolerance(variant_, settings))
        << describe(sizes, settings) << ": " << check.worst;
  }
};

TEST_P(EveryDegridder, MatchesThePlainSumAtAwkwardSizesAndSettings) {
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const Sizes sizes = random_sizes(random);
    expect_right(sizes, random_settings(variant_, random), random);
  }
}

TEST_P(EveryDegridder, TakesAnySupport) {
  Random random(1);
  for (const Sizes& sizes : many_supports())
    expect_right(sizes, random_settings(variant_, random), random);
}

TEST_P(EveryDegridder, SharesADenseCoreAndALargeGridAmongThreads) {
  Random random(3);
  expect_right({.side = 1100, .support = 5, .baselines = 400, .channels = 16},
               default_settings(variant_, 5), random);
}

TEST_P(EveryDegridder, TakesFewerValuesThanACacheLineHolds) {
  Random random(4);
  expect_right({.baselines = 1, .channels = 1}, default_settings(variant_, 2), random);
}

INSTANTIATE_TEST_SUITE_P(Registered, EveryDegridder, testing::ValuesIn(variant_names("degridding")),
                         test_name);

// The strategies share these loops, so the defaults stand for them all.
TEST(TunedLoops, TakeEverySupportOnEveryInstructionSet) {
  const VariantInfo& gridder = registry().variant("gridding", "sorted-buckets");
  const VariantInfo& degridder = registry().variant("degridding", "sorted-buckets");
  Random random(6);
  for (int support = 1; support <= 129; ++support) {
    const uv::Case made = degridding::make_case(random_problem({.side = support + 9,
                                                                .support = support,
                                                                .oversampling = 1,
                                                                .planes = 2,
                                                                .baselines = 2,
                                                                .channels = 3},
                                                               Direction::degridding, random));
    const Geometry geometry = made.problem.geometry();
    const Grid expected = gridding::expected_grid(geometry, made.problem.values.span());
    for (const Isa isa : host_isas()) {
      for (const char* precision : {"f64", "f32"}) {
        Settings settings = default_settings(gridder, 1);
        settings.set("isa", std::string(name_of(isa)));
        settings.set("precision", precision);
        const double limit = tolerance(gridder, settings);
        SCOPED_TRACE(describe({.support = support}, settings));
        EXPECT_LE(gridding::compare_grids(
                      gridded(gridder, settings, geometry, made.problem.values.span()), expected)
                      .error,
                  limit);
        EXPECT_LE(
            degridding::compare_values(degridded(degridder, settings, geometry, made.grid), made)
                .error,
            limit);
      }
    }
  }
}

}  // namespace
}  // namespace fringe::conformance
