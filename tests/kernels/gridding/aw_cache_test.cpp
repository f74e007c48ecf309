// The counts of aw-cache and aw-fft against closed forms, and the locality model against the cache.
#include <unistd.h>

#include <map>

#include "fringe/gridding.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::gridding {
namespace {

using Counts = std::map<std::string, Counter>;

class AwCounts : public testing::Test {
 protected:
  static constexpr int side = 64;
  static constexpr std::uint32_t table_size = 64;

  AwCounts() { use_support(3); }
  ~AwCounts() override { omp_set_num_threads(usual_threads_); }

  void use_support(int support) {
    w_ = {support, 8, {0}, Buffer<Complex>(table_size * support * support)};
    beams_ = {
        support, std::vector<std::int64_t>(table_size), {0}, {0}, Buffer<Complex>(w_.taps.size())};
  }

  void add(BeamPair pair, std::uint32_t w_kernel, int x = 0) {
    footprints_.push_back({x, 0, w_kernel});
    pairs_.push_back(pair);
  }

  // Those of a second run, which must start as cold as the first.
  Counts counts_of(const char* variant_name, const Settings::Map& values, int threads = 1) {
    const VariantInfo& info = conformance::registry().variant("gridding", variant_name);
    omp_set_num_threads(threads);
    Settings settings;
    settings.set("precision", "f64");
    settings.set("isa", std::string(name_of(host_isas().back())));
    for (const Parameter& parameter : info.parameters)
      settings.set(parameter.name, parameter.default_value);
    for (const auto& [name, value] : values) settings.set(name, value);
    const std::unique_ptr<Variant> variant = info.create(settings);
    auto& gridder = dynamic_cast<Gridder&>(*variant);
    const Geometry geometry{side, footprints_, &w_, &beams_, pairs_};
    gridder.prepare(geometry, settings);
    Grid grid(side, Precision::f64, GridStorage::tiled);
    grid.reserve(uv::covered_tiles(geometry));
    for (int run = 0; run < 2; ++run) gridder.run(std::vector<Complex>(pairs_.size()), grid);
    Counts counts;
    for (const Counter& counter : gridder.counters()) counts[counter.name] = counter;
    return counts;
  }

  Counts cached(std::int64_t cache, int threads = 1) {
    return counts_of("aw-cache", {{"cache", cache}}, threads);
  }

 private:
  int usual_threads_ = omp_get_max_threads();
  KernelTable w_;
  BeamTable beams_;
  std::vector<Footprint> footprints_;
  std::vector<BeamPair> pairs_;
};

TEST_F(AwCounts, ACycleMissesEveryTimeUntilItFits) {
  for (std::uint32_t n = 0; n < 50; ++n) add({1, 2}, n % 10);
  for (const auto& [cache, misses] :
       std::map<int, int>{{0, 50}, {1, 50}, {9, 50}, {10, 10}, {999, 10}}) {
    SCOPED_TRACE(cache);
    Counts counts = cached(cache);
    EXPECT_EQ(counts["cache_misses"].value, misses);
    EXPECT_EQ(counts["cache_hits"].value, 50 - misses);
    EXPECT_EQ(counts["modelled_misses"].value, misses);
    EXPECT_EQ(counts["beam_products"].value, 1);
  }
}

TEST_F(AwCounts, AHitMakesAKernelTheNewest) {
  // First in, first out would drop kernel 0 for kernel 2.
  for (const std::uint32_t kernel : {0, 1, 0, 2, 0, 3, 0}) add({1, 2}, kernel);
  EXPECT_EQ(cached(2)["cache_misses"].value, 4);
}

TEST_F(AwCounts, EachOfTheThreeKernelsIsPartOfTheKey) {
  add({1, 2}, 3);
  add({0, 2}, 3);
  add({1, 0}, 3);
  add({1, 2}, 0);
  add({1, 2}, 3, 40);
  EXPECT_EQ(cached(10)["cache_misses"].value, 4);
}

TEST_F(AwCounts, TheBytesAreThoseOfTheKernelsHeld) {
  use_support(16);
  for (std::uint32_t n = 0; n < 10; ++n) add({1, 2}, n);
  EXPECT_EQ(cached(0)["cache_bytes"].value, 0);
  EXPECT_EQ(cached(4)["cache_bytes"].value, 4 * 256 * sizeof(Complex));
  EXPECT_EQ(cached(4'000'000'000)["cache_bytes"].value, 10 * 256 * sizeof(Complex));
}

TEST_F(AwCounts, TheModelAgreesWithTheCacheOverThreeDecades) {
  Random random(1);
  // Kernel k has a chance of about 1 / k, so each larger cache misses less.
  for (int n = 0; n < 10'000; ++n) {
    const auto k = static_cast<std::uint32_t>(std::pow(20'000, random.uniform()));
    add({k % 7, k / 7 % 50}, k / 350, n % 50);
  }
  for (const int threads : {1, 3}) {
    double fewest = 10'000;
    for (const int cache : {2, 20, 200, 2000}) {
      SCOPED_TRACE(testing::Message() << cache << " kernels, " << threads << " threads");
      Counts counts = cached(cache, threads);
      const double misses = counts["cache_misses"].value.value_or(0);
      EXPECT_LT(misses, std::exchange(fewest, misses));
      EXPECT_EQ(counts["modelled_misses"].value, misses);
      EXPECT_EQ(counts["modelled_bytes"].value, counts["cache_bytes"].value);
      EXPECT_GT(counts["modelled_seconds"].value, 0);
      EXPECT_EQ(counts["modelled_seconds"].origin, Origin::modelled);
    }
  }
}

TEST_F(AwCounts, TheModelCanBeLeftOut) {
  add({1, 2}, 3);
  Counts counts = counts_of("aw-cache", {{"model", false}});
  EXPECT_EQ(counts["modelled_misses"].value, std::nullopt);
  EXPECT_THAT(counts["modelled_misses"].reason, testing::HasSubstr("model is false"));
}

TEST_F(AwCounts, ACacheBeyondTheMemoryIsRefused) {
  use_support(side);
  for (int n = 0; n < 20'000; ++n) add({1, 2}, 0);
  limit_memory(resident_bytes(getpid()) + 500e6);
  EXPECT_THAT([&] { cached(20'000); }, refuses("a cache of 20000 combined kernels"));
  limit_memory(std::numeric_limits<double>::infinity());
}

TEST_F(AwCounts, OnTheFlyConvolvesOnceForACellAndAPair) {
  // Three pairs on four cells, each with five values, all interleaved.
  for (std::uint32_t n = 0; n < 60; ++n) add({n % 3, 7}, n % 5, static_cast<int>(n % 4));
  Counts counts = counts_of("aw-fft", {});
  EXPECT_EQ(counts["beam_products"].value, 3);
  EXPECT_EQ(counts["convolutions"].value, 12);
  // One for each A-kernel, convolution and cell, and two for each product.
  EXPECT_EQ(counts["transforms"].value, 4 + 12 + 4 + 2 * 3);
}

}  // namespace
}  // namespace fringe::gridding
