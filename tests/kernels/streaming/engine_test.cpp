#include "kernels/streaming/engine/engine.hpp"

#include <gtest/gtest.h>
#include <omp.h>
#include <rapidcheck/gtest.h>

#include "kernels/common/difference.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/streaming/stored.hpp"
#include "kernels/uv/coverage.hpp"
#include "support/random.hpp"
#include "tests/helpers.hpp"

namespace fringe::streaming {
namespace {

constexpr Steps all_steps{true, true, true, true, true, true};

// The engine names its own team. The loops around it are so short that on a busy machine they
// would spend far longer waiting for a second thread.
class StreamingEngine : public testing::Test {
  void SetUp() override { omp_set_num_threads(1); }
  void TearDown() override { omp_set_num_threads(usual_threads_); }
  int usual_threads_ = omp_get_max_threads();
};

// Footprints that repeat, share cells, and reach the edges of the grid.
struct Scene {
  Scene(int grid_side, int support, int kernels, int count, std::uint64_t seed)
      : side(grid_side), table{support, 1, std::vector<double>(kernels), {}} {
    Random random(seed);
    const auto below = [&](int end) { return static_cast<int>(random.uniform() * end); };
    const auto noise = [&] { return Complex{random.uniform() - 0.5, random.uniform() - 0.5}; };
    const auto coordinate = [&] {
      return std::clamp(below(side - support + 21) - 10, 0, side - support);
    };
    table.taps.resize(kernels * table.taps_per_kernel());
    std::ranges::generate(table.taps, noise);
    for (Footprint at{}; std::ssize(footprints) < count;) {
      const int change = below(16);
      if (change == 0) at = {coordinate(), coordinate(), 0};
      if (change < 4) at.x = std::min(at.x + 1, side - support);
      if (change < 12) at.kernel = below(kernels);
      footprints.push_back(at);
      values.push_back(noise());
    }
  }

  Geometry geometry() const { return {side, footprints, &table}; }

  int side;
  KernelTable table;
  std::vector<Footprint> footprints;
  std::vector<Complex> values;
};

template <class Real>
Grid empty_grid(const Scene& scene, const Options& options, bool is_gridding) {
  Grid grid(scene.side, sizeof(Real) == 8 ? Precision::f64 : Precision::f32,
            storage_for(options.steps, is_gridding));
  grid.reserve(uv::covered_tiles(scene.geometry()));
  return grid;
}

template <class Real>
Statistics add_to(Grid& grid, const Scene& scene, Engine<Real>& engine) {
  engine.load(scene.table);
  StoredStream stream(scene.footprints, scene.values);
  return engine.grid(stream, grid);
}

// Grids twice, so that anything left over from the first pass shows too.
template <class Real>
double gridding_error(const Scene& scene, const Options& options, const Grid& expected) {
  Engine<Real> engine(options, true, scene.side, scene.table.support);
  Grid grid = empty_grid<Real>(scene, options, true);
  add_to(grid, scene, engine);
  add_to(grid, scene, engine);
  Difference difference;
  for (int y = 0; y < scene.side; ++y) {
    for (int x = 0; x < scene.side; ++x)
      difference.take(grid.value(x, y), 2.0 * expected.value(x, y), 0);
  }
  return difference.relative();
}

// The grid is the plane wave p^x q^y, so a value is that at the corner times a sum over the kernel.
template <class Real>
double degridding_error(const Scene& scene, const Options& options) {
  const auto wave = [](int x, int y) { return std::polar(1.0, 0.7 * x + 1.9 * y); };
  const int support = scene.table.support;
  Grid grid = empty_grid<Real>(scene, options, false);
  for (int y = 0; y < scene.side; ++y) {
    for (int x = 0; x < scene.side; ++x) {
      if (auto* cell = grid.cell<Real>(x, y)) *cell = std::complex<Real>(wave(x, y));
    }
  }
  std::vector<Complex> responses(scene.table.plane_w.size());
  for (int tap = 0; tap < support * support; ++tap) {
    const Complex cell = wave(tap % support, tap / support);
    for (std::size_t kernel = 0; kernel < responses.size(); ++kernel)
      responses[kernel] += scene.table.kernel(kernel)[tap] * cell;
  }
  Engine<Real> engine(options, false, scene.side, support);
  engine.load(scene.table);
  StoredStream stream(scene.footprints, {});
  Difference difference;
  std::size_t count = 0;
  engine.degrid(stream, grid, [&](std::span<const Complex> values) {
    for (const Complex value : values) {
      const Footprint& at = scene.footprints.at(count++);
      difference.take(value, wave(at.x, at.y) * responses[at.kernel], count);
    }
  });
  return count == scene.footprints.size() ? difference.relative() : 1;
}

// The worse of both directions, as a multiple of the precision's tolerance.
template <class Real>
double excess(const Scene& scene, const Options& options) {
  const Grid expected = gridding::expected_grid(scene.geometry(), scene.values);
  const double tolerance = sizeof(Real) == 8 ? 1e-11 : 1e-4;
  const double gridding = gridding_error<Real>(scene, options, expected) / tolerance;
  return gridding <= 1 ? degridding_error<Real>(scene, options) / tolerance : gridding;
}

std::size_t any_count(int most) { return *rc::gen::resize(100, rc::gen::inRange(1, most + 1)); }

TEST_F(StreamingEngine, EveryCombinationOfStepsGivesThePlainSums) {
  int combination = 0;
  // A property has 100 cases, and they walk through the 64 combinations.
  EXPECT_TRUE(rc::check([&] {
    const auto has = [steps = combination++](int step) { return (steps >> step & 1) != 0; };
    const Options options{.steps = {has(0), has(1), has(2), has(3), has(4), has(5)},
                          .isa = *rc::gen::elementOf(host_isas()),
                          .workers = any_count(5),
                          .capacity = any_count(3),
                          .batch = any_count(400),
                          .bins = has(0) ? any_count(5) : 1,
                          .region_bits = 3 + static_cast<int>(any_count(3)),
                          .window = any_count(700),
                          .private_bytes = *rc::gen::element(1.0, 1e5, 1e9)};
    const auto support = static_cast<int>(any_count(12));
    const Scene scene(support - 1 + static_cast<int>(any_count(70)), support,
                      static_cast<int>(any_count(130)), static_cast<int>(any_count(600)),
                      any_count(1000));
    RC_ASSERT(excess<double>(scene, options) <= 1);
    RC_ASSERT(excess<float>(scene, options) <= 1);
  }));
  EXPECT_GE(combination, 64);
}

TEST_F(StreamingEngine, VectorLoopsOfEveryWidthGiveThePlainSums) {
  for (const int support : {1,  2,  3,  5,  8,  10, 11, 13, 15, 17, 21, 24, 27,
                            32, 33, 38, 43, 48, 49, 56, 64, 65, 79, 83, 96, 129}) {
    const Scene scene(support + 3, support, 2, support < 50 ? 150 : 8, support);
    for (const Isa isa : host_isas()) {
      const Options options{.steps = all_steps, .isa = isa, .batch = 150, .window = 150};
      EXPECT_LE(excess<double>(scene, options), 1) << support << ' ' << name_of(isa);
      EXPECT_LE(excess<float>(scene, options), 1) << support << ' ' << name_of(isa);
    }
  }
}

Tally tally_of(const Scene& scene, const Options& options) {
  Engine<double> engine(options, true, scene.side, scene.table.support);
  Grid grid = empty_grid<double>(scene, options, true);
  return add_to(grid, scene, engine).total();
}

TEST_F(StreamingEngine, CountsWhatEachStepSaves) {
  Scene scene(64, 3, 2, 6, 1);
  scene.footprints = {{4, 4, 0}, {4, 4, 0}, {4, 4, 1}, {40, 4, 0}, {4, 4, 0}, {40, 4, 0}};
  const auto counts = [&](Steps steps) {
    const Tally tally = tally_of(scene, {.steps = steps, .batch = 6, .private_bytes = 1});
    return std::vector{tally.samples, tally.convolutions, tally.groups, tally.spills};
  };
  using testing::ElementsAre;
  EXPECT_THAT(counts({}), ElementsAre(6, 6, 6, 0));
  EXPECT_THAT(counts({.merging = true}), ElementsAre(6, 5, 5, 0));
  EXPECT_THAT(counts({.reuse = true}), ElementsAre(6, 6, 4, 0));
  EXPECT_THAT(counts({.private_grids = true}), ElementsAre(6, 6, 6, 3));
  EXPECT_THAT(counts({.locality = true, .merging = true}), ElementsAre(6, 3, 3, 0));
  EXPECT_THAT(counts(all_steps), ElementsAre(6, 3, 2, 1));
}

TEST_F(StreamingEngine, IsRightAgainAfterAPassHasFailed) {
  class BreakingStream final : public Stream {
   public:
    explicit BreakingStream(const Scene& scene) : whole_(scene.footprints, scene.values) {}
    std::span<Sample> read(std::span<Sample> samples) override {
      if (whole_.read(samples).size() < samples.size()) throw InputError("the link is down");
      return samples;
    }
    void locate(std::span<Sample> /*samples*/) const override {}

   private:
    StoredStream whole_;
  };
  const Scene scene(64, 5, 3, 600, 1);
  const Options options{.steps = all_steps, .workers = 2, .batch = 16, .private_bytes = 1e9};
  Engine<double> engine(options, true, scene.side, 5);
  engine.load(scene.table);
  Grid grid = empty_grid<double>(scene, options, true);
  BreakingStream breaking(scene);
  EXPECT_THAT([&] { engine.grid(breaking, grid); }, refuses("the link is down"));
  grid.clear();
  add_to(grid, scene, engine);
  const Grid expected = gridding::expected_grid(scene.geometry(), scene.values);
  EXPECT_LE(gridding::compare_grids(grid, expected).error, 1e-11);
}

TEST_F(StreamingEngine, RefusesPrivateGridsThatDoNotFit) {
  const Options options{.steps = all_steps, .workers = 1024, .private_bytes = 1e12};
  EXPECT_THAT([&] { Engine<double>(options, true, Grid::max_side, 15); }, refuses("private grids"));
}

}  // namespace
}  // namespace fringe::streaming
