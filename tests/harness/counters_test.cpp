#include <rapidcheck.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ctime>
#include <latch>
#include <thread>

#include "fringe/error.hpp"
#include "harness/counters/callgrind_profile.hpp"
#include "harness/counters/perf.hpp"
#include "harness/counters/power.hpp"
#include "harness/counters/rapl.hpp"
#include "harness/worker/measure.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

using testing::HasSubstr;

double value_of(const Record& record, const std::string& name) {
  return record.counters.at(name).value.value_or(-1);
}

auto lacks_because(const std::string& reason) {
  return testing::AllOf(testing::Field(&Counter::value, testing::Eq(std::nullopt)),
                        testing::Field(&Counter::reason, HasSubstr(reason)));
}

// Two packages, and every kind of zone that overlaps them.
class Rapl : public testing::Test {
 protected:
  static constexpr std::int64_t range_uj = 65'712'999'613;

  void SetUp() override {
    for (const auto& [zone, name] : names) {
      tree.write(zone + "/name", name + "\n");
      tree.write(zone + "/max_energy_range_uj", std::to_string(range_uj) + "\n");
      tree.write(zone + "/constraint_0_power_limit_uw", "125000000\n");
    }
    tree.write("intel-rapl/enabled", "1\n");
    spend(0);
  }

  void spend(std::int64_t step_uj) {
    count_uj = (count_uj + step_uj) % range_uj;
    for (const auto& [zone, name] : names) {
      fs::rename(tree.write("next", std::to_string(count_uj) + "\n"),
                 tree.path() / zone / "energy_uj");
    }
  }

  Record metered(const std::function<void()>& work, const Counted& counted = {1, 2},
                 std::chrono::milliseconds poll = std::chrono::hours(1)) {
    const std::unique_ptr<Meter> meter = rapl_meter(tree.path(), poll);
    for (int pass = 0; pass < counted.passes; ++pass) {
      if (pass > 0) spend(77'000'000);  // Checking and clearing.
      meter->start();
      work();
      meter->stop();
    }
    Record record{.items = 1000, .executed_flops = 6e9, .device = device};
    meter->store(counted, record);
    return record;
  }

  // Each zone draws 50 W for the 2 s of a pass, and 10 W at rest.
  Record compared(const char* tdp) {
    Record record = metered([&] { spend(100'000'000); });
    record.seconds = {1.5};
    record.counters["counted_seconds"] = {"counted_seconds", 2, "s"};
    const auto rest = [&] {
      spend(5'000'000);
      return 0.5;
    };
    compare_power(*rapl_meter(tree.path()), rest, tdp, record);
    return record;
  }

  std::map<std::string, std::string> names{
      {"intel-rapl:0", "package-0"},     {"intel-rapl:0:0", "core"},
      {"intel-rapl:0:1", "uncore"},      {"intel-rapl:0:2", "dram"},
      {"intel-rapl:1", "package-1"},     {"intel-rapl:2", "psys"},
      {"intel-rapl-mmio:0", "package-0"}};
  Scratch tree;
  std::int64_t count_uj = range_uj - 5;
  std::optional<std::string> device;
};

TEST_F(Rapl, AddsPackagesAndDramOverTheTimedRegionsAlone) {
  EXPECT_EQ(why_no_rapl(tree.path()), std::nullopt);
  const Record record = metered([&] { spend(10'000'000); }, {4, 2});
  EXPECT_DOUBLE_EQ(value_of(record, "package_energy"), 20);
  EXPECT_DOUBLE_EQ(value_of(record, "dram_energy"), 10);
  EXPECT_DOUBLE_EQ(value_of(record, "energy"), 30);
  EXPECT_DOUBLE_EQ(value_of(record, "power"), 60);
  EXPECT_DOUBLE_EQ(value_of(record, "energy_per_item"), 0.03);
  EXPECT_DOUBLE_EQ(value_of(record, "flops_per_joule"), 2e8);
  EXPECT_DOUBLE_EQ(value_of(record, "package_power_limit"), 250);
}

TEST_F(Rapl, SurvivesAWrapAnywhere) {
  EXPECT_TRUE(rc::check([&] {
    const std::int64_t step_uj = *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1, range_uj));
    RC_ASSERT(value_of(metered([&] { spend(step_uj); }), "dram_energy") == step_uj / 1e6);
  }));
}

TEST_F(Rapl, PollsSoThatSeveralWrapsCount) {
  const auto spend_until_seen = [&] {
    spend(range_uj - 1);
    // By the second reading of one zone, all have been read.
    const Descriptor watch(inotify_init1(0));
    const fs::path file = tree.path() / "intel-rapl:0/energy_uj";
    ASSERT_GE(inotify_add_watch(watch.get(), file.c_str(), IN_OPEN), 0);
    for (int reading = 0; reading < 2; ++reading) {
      inotify_event event{};
      ASSERT_GT(read(watch.get(), &event, sizeof event), 0);
    }
  };
  const auto thrice = [&] {
    for (int n = 0; n < 3; ++n) spend_until_seen();
  };
  EXPECT_DOUBLE_EQ(value_of(metered(thrice, {1, 2}, std::chrono::milliseconds(1)), "energy"),
                   9 * (range_uj - 1) / 1e6);
}

TEST_F(Rapl, GivesNoNumberThatItCannotTrust) {
  const auto work = [&] { spend(1'000'000); };
  EXPECT_THAT(metered([] {}).counters["energy"], lacks_because("did not advance"));
  EXPECT_THAT(metered(work, {1, 0.09}).counters["power"], lacks_because("enlarge the problem"));
  EXPECT_THAT(metered(work, {30, 0.12}).counters["energy"], lacks_because("passes of 5 ms"));
  device = "a GPU";
  EXPECT_THAT(metered(work).counters["flops_per_joule"], lacks_because("GPU"));
  for (const char* text : {"", "many\n", "-4\n", "99999999999999\n"}) {
    spend(0);
    const Record record = metered([&] { tree.write("intel-rapl:0:2/energy_uj", text); });
    EXPECT_THAT(record.counters.at("energy"), lacks_because("intel-rapl:0:2"));
  }
}

TEST_F(Rapl, NeedsAPackageButNoDram) {
  EXPECT_THAT(why_no_rapl(tree.path() / "absent"), testing::Optional(HasSubstr("modprobe")));
  tree.write("intel-rapl:0:2/name", "core\n");
  fs::remove(tree.path() / "intel-rapl:1/constraint_0_power_limit_uw");
  Record record = metered([&] { spend(1'000'000); });
  EXPECT_DOUBLE_EQ(value_of(record, "energy"), 2);
  EXPECT_THAT(record.counters["dram_energy"], lacks_because("no RAPL zone for DRAM"));
  EXPECT_THAT(record.counters["package_power_limit"], lacks_because("No such file"));
}

TEST_F(Rapl, AsksForATenthOfASecondIfThatHelps) {
  const std::unique_ptr<Meter> meter = rapl_meter(tree.path());
  EXPECT_TRUE(meter->needs_more({2, 0.02}));
  EXPECT_FALSE(meter->needs_more({11, 0.11}));
  EXPECT_FALSE(meter->needs_more({20, 0.02}));
  EXPECT_FALSE(rapl_meter(tree.path() / "absent")->needs_more({2, 0.02}));
}

TEST_F(Rapl, GivesPowerAgainstIdleAndTheLimit) {
  const Record record = compared(nullptr);
  EXPECT_DOUBLE_EQ(value_of(record, "idle_power"), 30);
  EXPECT_DOUBLE_EQ(value_of(record, "power_above_idle"), 120);
  EXPECT_DOUBLE_EQ(value_of(record, "power_limit_share"), 0.4);
  EXPECT_FALSE(record.counters.contains("energy_at_tdp"));
}

TEST_F(Rapl, PrefersAStatedTdp) {
  const Record record = compared("200");
  EXPECT_DOUBLE_EQ(value_of(record, "power_limit_share"), 0.5);
  EXPECT_DOUBLE_EQ(value_of(record, "energy_at_tdp"), 300);
  EXPECT_EQ(record.counters.at("energy_at_tdp").origin, Origin::modelled);
  for (const char* text : {"0", "-5", "65W", "nan", "1e9"})
    EXPECT_THAT(compared(text).counters["power_limit_share"], lacks_because("FRINGE_TDP_WATTS"));
}

TEST(Counters, PreferAMeasurementToASimulation) {
  Record record;
  offer({"n", 1, "", Origin::simulated}, record);
  offer({"n", std::nullopt, "", Origin::measured, "none"}, record);
  EXPECT_EQ(value_of(record, "n"), 1);
  offer({"n", 2, ""}, record);
  offer({"n", 3, "", Origin::simulated}, record);
  EXPECT_EQ(value_of(record, "n"), 2);
}

TEST(Perf, ScalesEachThreadByItsOwnShare) {
  Counter counter;
  EXPECT_DOUBLE_EQ(add_up(std::vector<PerfCount>{{100, 8, 2}, {50, 12, 12}, {}}, counter), 0.7);
  EXPECT_EQ(counter.value, 450);
}

TEST(Perf, HasNoReadingWithoutRunningTime) {
  for (const auto& threads : std::vector<std::vector<PerfCount>>{{}, {{9, 8, 8}, {0, 8, 0}}}) {
    Counter counter;
    add_up(threads, counter);
    EXPECT_THAT(counter, lacks_because("never got a counter"));
  }
}

TEST(Perf, NamesTheRemedy) {
  EXPECT_THAT(perf_refusal(EACCES, false), HasSubstr("perf_event_paranoid=2"));
  EXPECT_THAT(perf_refusal(EPERM, true), HasSubstr("perf_event_paranoid=1"));
  EXPECT_THAT(perf_refusal(ENOENT, false), HasSubstr("virtual PMU"));
  EXPECT_THAT(perf_refusal(ENOENT, false, true), testing::Not(HasSubstr("virtual")));
}

TEST(Callgrind, CountsNoCallTwiceAndRefusesDamage) {
  const std::string start = "events: Ir Dr Dw I1mr D1mr D1mw\nfl=/a/b/c/d.cpp\nfn=outer\n";
  const std::string costs = "3 10 4\ncfn=inner\ncalls=1 7\n4 90 9 9\nfn=inner\n7 90 9 9 5 2 1\n";
  const CallgrindProfile profile = parse_callgrind(start + costs + "totals: 100\n");
  EXPECT_EQ(profile.total.instructions, 100);
  EXPECT_EQ(profile.functions.at("outer").loads, 4);
  EXPECT_EQ(profile.lines.at("b/c/d.cpp:7").l1_misses, 3);
  for (const std::string& rest :
       {costs, costs + "8 x\ntotals:", costs + "8 1 1 1 1 1 1 1\ntotals:"})
    EXPECT_THROW(parse_callgrind(start + rest), InputError);
}

void burn(double cpu_s) {
  for (timespec used{}; used.tv_sec + 1e-9 * used.tv_nsec < cpu_s;)
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

Record counted_by(const std::vector<std::string>& sources, const std::function<void()>& work) {
  Record record;
  const auto pass = [&](const auto& before, const auto& after) {
    before();
    work();
    after();
    return 0.0;
  };
  count_sources(sources, pass, record);
  return record;
}

TEST(Counters, CoverOldAndNewThreads) {
  std::latch start(1);
  std::thread old([&] {
    start.wait();
    burn(0.03);
  });
  const Record record = counted_by({"os", "perf"}, [&] {
    start.count_down();
    std::thread(burn, 0.03).join();
    old.join();
  });
  EXPECT_GT(value_of(record, "cpu_seconds"), 0.05);
  const Counter& task = record.counters.at("task_seconds");
  if (!task.value) GTEST_SKIP() << task.reason;
  EXPECT_GT(*task.value, 0.05);
}

TEST(Counters, SeeAFaultForEachNewMapping) {
  const Record record = counted_by({"os"}, [] {
    for (int n = 0; n < 500; ++n) {
      void* page = mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      *static_cast<char*>(page) = 1;
      munmap(page, 1);
    }
  });
  EXPECT_GE(value_of(record, "minor_faults"), 500);
  EXPECT_LT(value_of(record, "minor_faults"), 1000);
}

// Its work tells how many passes it has run.
struct CountingTrial final : Trial {
  void prepare() override {}
  void reset() override {}
  void run() override { ++passes; }
  Check check() const override { return {.error = is_counted && goes_wrong ? 1.0 : 0.0}; }
  Work work() const override {
    is_counted = true;
    return {.items = 1, .counters = {{"passes", passes, ""}}};
  }

  int passes = 0;
  bool goes_wrong = false;
  mutable bool is_counted = false;
};

TEST(Counters, ShareOneRepetitionAfterTheTiming) {
  CountingTrial trial;
  Record record;
  measure(trial, {.repetitions = 3, .sources = {"os", "perf"}}, record);
  const int passes = record.passes_per_repetition.value_or(0);
  EXPECT_EQ(value_of(record, "passes"), 1 + 3 * passes);
  EXPECT_EQ(trial.passes, 1 + 4 * passes);
}

TEST(Counters, GoWithAWrongCountedPass) {
  CountingTrial trial;
  trial.goes_wrong = true;
  Record record;
  measure(trial, {.repetitions = 3, .sources = {"os", "perf"}}, record);
  EXPECT_EQ(record.status, "wrong");
  EXPECT_TRUE(record.counters.empty() && record.seconds.empty());
}

}  // namespace
}  // namespace fringe
