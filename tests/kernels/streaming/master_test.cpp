#include "kernels/streaming/engine/master.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "tests/helpers.hpp"

namespace fringe::streaming {
namespace {

using testing::Each;
using testing::ElementsAre;

// A master whose workers only note what they get. Sample n has the value n.
class Office final : public Stream {
 public:
  Office(const Options& options, std::size_t length) : visits(length), options_(options) {}

  Statistics run(bool returns_values) {
    std::vector<Clerk> clerks;
    std::vector<Worker*> workers;
    clerks.reserve(options_.workers);
    for (std::size_t n = 0; n < options_.workers; ++n)
      workers.push_back(&clerks.emplace_back(*this, n));
    return Master(options_, returns_values).run(*this, workers, [&](std::span<const Complex> part) {
      before("sink", 0);
      for (const Complex value : part) returned.push_back(value.real());
    });
  }

  std::span<Sample> read(std::span<Sample> samples) override {
    before("read", 0);
    samples = samples.first(std::min(samples.size(), visits.size() - read_));
    for (Sample& sample : samples) {
      sample.uvw = {static_cast<float>(read_ * read_ % 97), 0, 0};
      sample.value = static_cast<double>(read_++);
    }
    most_ahead = std::max(most_ahead, read_ - done_);
    return samples;
  }

  void locate(std::span<Sample> samples) const override {
    for (Sample& sample : samples) sample.at = {static_cast<int>(sample.uvw.u), 1, 0};
  }

  std::function<void(std::string_view call, std::size_t worker)> before = [](auto, auto) {};
  std::vector<std::atomic<int>> visits;
  std::vector<double> returned;
  std::size_t most_ahead = 0;
  std::atomic<std::size_t> finished = 0;
  std::atomic<bool> saw_mixed_regions = false;

 private:
  class Clerk final : public Worker {
   public:
    Clerk(Office& office, std::size_t index) : office_(office), index_(index) {}
    void process(std::span<const Sample> samples, std::span<Complex> results, Tally&) override {
      office_.before("process", index_);
      for (const Sample& sample : samples) {
        // Only a sample that was located exactly once counts.
        office_.visits.at(static_cast<std::size_t>(sample.value.real())) += sample.at.y;
        if (!results.empty()) results[sample.slot] = sample.value;
        if (sample.at.x / 16 != samples[0].at.x / 16) office_.saw_mixed_regions = true;
      }
      office_.done_ += samples.size();
    }
    void finish() override {
      office_.before("finish", index_);
      ++office_.finished;
    }

   private:
    Office& office_;
    std::size_t index_;
  };

  Options options_;
  std::size_t read_ = 0;
  std::atomic<std::size_t> done_ = 0;
};

std::size_t up_to(std::size_t most) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, most + 1));
}

RC_GTEST_PROP(StreamingMaster, DealsEverySampleOnceAndReturnsValuesInOrder,
              (bool locality, bool returns_values)) {
  const Options options{.steps = {.locality = locality},
                        .workers = up_to(7),
                        .capacity = up_to(3),
                        .batch = up_to(40),
                        .bins = locality ? up_to(6) : 1,
                        .window = up_to(300)};
  const std::size_t length = *rc::gen::element(std::size_t{0}, 3 * options.window, up_to(900));
  Office office(options, length);
  const Statistics statistics = office.run(returns_values);
  RC_ASSERT(std::ranges::all_of(office.visits, [](const auto& visits) { return visits == 1; }));
  RC_ASSERT(statistics.total().samples == length);
  RC_ASSERT(office.finished.load() == options.workers);
  RC_ASSERT(std::ranges::max(statistics.queue_peaks) <= options.capacity);
  std::vector<double> in_order(returns_values ? length : 0);
  std::iota(in_order.begin(), in_order.end(), 0);
  RC_ASSERT(office.returned == in_order);
}

TEST(StreamingMaster, FullQueuesBlockTheMaster) {
  for (const bool locality : {false, true}) {
    Office office({.steps = {.locality = locality}, .workers = 3, .capacity = 2, .batch = 100},
                  6000);
    office.before = [](std::string_view call, std::size_t) {
      if (call == "process") std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    EXPECT_EQ(std::ranges::max(office.run(false).queue_peaks), 2);
    // Six batches with the workers, one being filled, and with locality a block being routed.
    EXPECT_LE(office.most_ahead, 700 + (locality ? 256 : 0));
  }
}

TEST(StreamingMaster, RoundRobinDealsInTurn) {
  Office office({.workers = 3, .capacity = 2, .batch = 10}, 75);
  std::vector<std::uint64_t> samples;
  for (const Tally& worker : office.run(false).workers) samples.push_back(worker.samples);
  EXPECT_THAT(samples, ElementsAre(30, 25, 20));
  EXPECT_TRUE(office.saw_mixed_regions);
}

TEST(StreamingMaster, LocalityKeepsRegionsApart) {
  Office office({.steps = {.locality = true}, .workers = 2, .batch = 10, .bins = 64}, 500);
  EXPECT_EQ(office.run(false).total().samples, 500);
  EXPECT_FALSE(office.saw_mixed_regions);
}

TEST(StreamingMaster, AnExceptionOnAnyThreadEndsThePass) {
  const std::vector<std::pair<std::string, std::size_t>> places{
      {"read", 0}, {"sink", 0}, {"process", 0}, {"process", 3}, {"finish", 0}, {"finish", 2}};
  for (const auto& place : places) {
    Office office({.workers = 4, .batch = 5, .window = 100}, 1000);
    std::atomic<int> calls = 0;
    office.before = [&](std::string_view call, std::size_t worker) {
      if (call == place.first && worker == place.second && (call == "finish" || ++calls == 3))
        throw InputError("planted in " + place.first);
    };
    EXPECT_THAT([&] { office.run(true); }, refuses("planted in " + place.first));
  }
}

TEST(StreamingMaster, MakesDoWithASmallerTeamThanItAskedFor) {
  Office office({.workers = 4, .batch = 5}, 100);
#pragma omp parallel num_threads(2)
#pragma omp master
  EXPECT_EQ(office.run(false).workers.size(), 1);
  EXPECT_THAT(std::vector<int>(office.visits.begin(), office.visits.end()), Each(1));
}

}  // namespace
}  // namespace fringe::streaming
