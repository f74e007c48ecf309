// For ThreadSanitizer, which ends the program at the first race that it sees.
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/tuned_gridder.hpp"
#include "tests/kernels/gridding/conformance.hpp"

#include "kernels/degridding/answer.hpp"
#include "tests/kernels/wide_field/random_cases.hpp"

namespace fringe::conformance {
namespace {

using uv::Direction;

// A core that all threads meet in, and enough squares for a checkerboard.
constexpr Sizes plain{.side = 700, .support = 5, .planes = 3, .baselines = 90, .channels = 12};
constexpr Sizes with_beams{
    .side = 90, .support = 3, .planes = 3, .baselines = 40, .channels = 8, .beams = true};

TEST(Races, NoGridderHasOne) {
  for (const Sizes& sizes : {plain, with_beams}) {
    Random random(1);
    const uv::Problem problem = random_problem(sizes, Direction::gridding, random);
    const Grid expected = gridding::expected_grid(problem.geometry(), problem.values.span());
    for (const VariantInfo* variant : registry().variants("gridding")) {
      for (const int threads : {2, 5}) {
        const Settings settings = default_settings(*variant, threads);
        const Grid actual = gridded(*variant, settings, problem.geometry(), problem.values.span());
        if (variant->tolerance) continue;
        EXPECT_LE(gridding::compare_grids(actual, expected, {.hermitian = true}).error, 1e-11)
            << variant->name;
      }
    }
  }
}

TEST(Races, NoDegridderHasOne) {
  for (const Sizes& sizes : {plain, with_beams}) {
    Random random(2);
    const uv::Case made =
        degridding::make_case(random_problem(sizes, Direction::degridding, random));
    for (const VariantInfo* variant : registry().variants("degridding")) {
      for (const int threads : {2, 5}) {
        const std::vector<Complex> values = degridded(*variant, default_settings(*variant, threads),
                                                      made.problem.geometry(), made.grid);
        if (variant->tolerance) continue;
        EXPECT_LE(degridding::compare_values(values, made).error, 1e-11) << variant->name;
      }
    }
  }
}

TEST(Races, NoWideFieldImagerHasOne) {
  using namespace wide_field::cases;  // NOLINT(google-build-using-namespace)
  Random random(3);
  const auto observation =
      observation_of({.width = 20, .height = 20, .uv = 2, .w = 0.3, .channels = 2}, random);
  for (const VariantInfo* variant : registry().variants("wide-field")) {
    for (const auto direction : {wide_field::Direction::invert, wide_field::Direction::predict}) {
      const WideFieldProblem problem = observation.problem(direction, 0.1);
      const Inputs inputs = noise_for(problem, random);
      Imager imager(variant->name, problem, settings_of({{"threads", std::int64_t{3}}}));
      EXPECT_LE(l2_error(imager.output(inputs, direction), summed(problem, inputs)), 0.1)
          << variant->name;
    }
  }
}

// The default gridder without its locks.
template <class Real>
class Unlocked final : public gridding::Scheme<Real> {
 public:
  using gridding::Scheme<Real>::Scheme;
  void add(const uv::Patch<Real>& part, std::uint32_t /*label*/, Grid& grid) override {
    this->add_to(grid, part);
  }
};

template <class Real>
using Planted = gridding::WithScheme<Real, Unlocked>;

TEST(RacesDeathTest, APlantedOneIsFound) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const VariantInfo planted = gridding::tuned_gridder<Planted>({.name = "planted"});
  const auto grid_unlocked = [&] {
    Random random(1);
    const uv::Problem problem = random_problem(plain, Direction::gridding, random);
    // On a busy machine one thread may take all the work of a pass.
    gridded(planted, default_settings(planted, 5), problem.geometry(), problem.values.span(), 200);
  };
  EXPECT_DEATH(grid_unlocked(), "ThreadSanitizer: data race.*drain");
}

}  // namespace
}  // namespace fringe::conformance
