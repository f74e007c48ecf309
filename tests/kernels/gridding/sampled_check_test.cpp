// Where an Aw answer is known only on a sample, a fault outside the sample must still be caught.
#include <gmock/gmock.h>

#include "kernels/common/typed_kernel.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/degridding/kernel.hpp"
#include "kernels/degridding/trial.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/gridding/trial.hpp"
#include "kernels/uv/coverage.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::conformance {
namespace {

enum class Lapse { never, always, in_second_pass };

// The reference, except that it may spoil its last output.
template <class Interface>
class Lapsing : public Interface {
 public:
  Lapsing(std::unique_ptr<Interface> inner, Lapse lapse)
      : inner_(std::move(inner)), lapse_(lapse) {}
  bool applies_beams() const override { return true; }
  void prepare(const Geometry& geometry, const Settings& settings) override {
    inner_->prepare(geometry, settings);
  }

 protected:
  bool lapses_now() { return ++passes_ == 2 ? lapse_ != Lapse::never : lapse_ == Lapse::always; }

  std::unique_ptr<Interface> inner_;

 private:
  Lapse lapse_;
  int passes_ = 0;
};

struct LapsingGridder final : Lapsing<Gridder> {
  using Lapsing::Lapsing;
  void run(std::span<const Complex> values, Grid& grid) override {
    std::vector<Complex> kept(values.begin(), values.end());
    if (lapses_now()) kept.back() = 0;
    inner_->run(kept, grid);
  }
};

struct LapsingDegridder final : Lapsing<Degridder> {
  using Lapsing::Lapsing;
  void run(const Grid& grid, std::span<Complex> values) override {
    inner_->run(grid, values);
    if (lapses_now()) values.back() = 0;
  }
};

std::unique_ptr<Trial> sampled_trial(uv::Direction direction, int support, Lapse lapse) {
  Random random(3);
  uv::Problem problem = random_problem({.side = 1500,
                                        .support = support,
                                        .planes = 3,
                                        .baselines = 300,
                                        .channels = 20,
                                        .beams = true},
                                       direction, random);
  const bool grids = direction == uv::Direction::gridding;
  const VariantInfo& reference = registry().variant(grids ? "gridding" : "degridding", "reference");
  const Settings settings = default_settings(reference, 1);
  if (grids) {
    std::vector<std::uint32_t> unchecked = uv::covered_tiles(problem.geometry());
    unchecked.erase(unchecked.begin(), unchecked.begin() + 3);
    Grid expected = gridding::expected_grid(problem.geometry(), problem.values.span(), unchecked);
    return gridding::make_trial({std::move(problem), std::move(expected), unchecked},
                                std::make_unique<LapsingGridder>(
                                    gridding::as_gridder(reference.create(settings), true), lapse),
                                settings);
  }
  uv::Case known = degridding::make_case(std::move(problem));
  known.unchecked.assign(1, known.problem.values.size() - 1);
  return degridding::make_trial(
      std::move(known),
      std::make_unique<LapsingDegridder>(degridding::as_degridder(reference.create(settings), true),
                                         lapse),
      settings);
}

TEST(SampledAwCheck, GrowsFromPassToPassAndPassesASoundVariant) {
  for (const int support : {3, 4}) {
    const auto trial = sampled_trial(uv::Direction::gridding, support, Lapse::never);
    trial->prepare();
    const Check first = checked_pass(*trial);
    const Check second = checked_pass(*trial);
    EXPECT_LT(std::max(first.error, second.error), 1e-12);
    EXPECT_GT(second.checked_fraction, first.checked_fraction);
    EXPECT_LT(second.checked_fraction, 0.5);
    EXPECT_LT(trial->check_every_output().error, 1e-12);
  }
}

TEST(SampledAwCheck, CatchesAnOutputThatIsAlwaysMissing) {
  for (const auto direction : {uv::Direction::gridding, uv::Direction::degridding}) {
    for (const Lapse lapse : {Lapse::never, Lapse::always}) {
      const auto trial = sampled_trial(direction, 3, lapse);
      trial->prepare();
      EXPECT_EQ(trial->check_every_output().error > 1e-10, lapse == Lapse::always);
    }
  }
}

TEST(SampledAwCheck, CatchesAnOutputThatIsMissingOnce) {
  const auto trial = sampled_trial(uv::Direction::gridding, 3, Lapse::in_second_pass);
  trial->prepare();
  EXPECT_LT(checked_pass(*trial).error, 1e-12);
  EXPECT_GT(checked_pass(*trial).error, 1e-8);
}

}  // namespace
}  // namespace fringe::conformance
