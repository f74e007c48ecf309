#include "harness/sweep/visits.hpp"

#include <gmock/gmock.h>

#include "harness/records/flop_evidence.hpp"

namespace fringe {
namespace {

using Need = Visits::Need;
using testing::ElementsAre;

constexpr Load quiet_load{0, 1e-5};
constexpr Load preempted_load{0.5, 1e-5};
constexpr Load slowed_load{0, 2e-5};

class MadeUpVisits : public testing::Test {
 protected:
  void add(Visits& visits, const std::vector<double>& seconds, Load load = quiet_load,
           double prepare_s = 1) {
    Visit visit{{.status = "ok", .seconds = seconds, .prepare_seconds = prepare_s},
                {load, std::vector<Load>(seconds.size(), load)}};
    visit.record.counters["first_pass_excess_seconds"].value = 0;
    visit.record.counters["own"].value = seconds[0];
    judge.learn_from(visit);
    visits.add(visit);
  }

  LoadJudge judge{false};
};

TEST_F(MadeUpVisits, SpreadAFixedCountOverThreeWorkers) {
  Visits visits(5, judge);
  for (const int count : {2, 2, 1}) {
    ASSERT_EQ(visits.need(), Need::share);
    EXPECT_EQ(visits.next_order().repetitions, count);
    add(visits, std::vector<double>(count, count), quiet_load, count == 1 ? 9 : 3);
  }
  EXPECT_EQ(visits.need(), Need::nothing);
  const Record record = visits.record();
  EXPECT_THAT(record.seconds, ElementsAre(2, 2, 2, 2, 1));
  EXPECT_THAT(record.prepare_repetitions, ElementsAre(3, 3, 9));
  EXPECT_EQ(record.prepare_seconds, 3);
  EXPECT_EQ(record.disturbed, false);
}

TEST_F(MadeUpVisits, ReplaceWhatWasPreemptedOrSlowed) {
  for (const Load load : {preempted_load, slowed_load}) {
    Visits earlier(3, judge);
    add(earlier, {1, 1, 1, 1, 1});
    Visits visits(3, judge);
    add(visits, {7}, load, 7);
    EXPECT_TRUE(visits.next_order().takes_counters);
    add(visits, {1});
    add(visits, {2});
    ASSERT_EQ(visits.need(), Need::quiet);
    EXPECT_FALSE(visits.next_order().takes_counters);
    add(visits, {3, 4});
    const Record record = visits.record();
    EXPECT_THAT(record.seconds, ElementsAre(1, 2, 3));
    EXPECT_THAT(record.prepare_repetitions, ElementsAre(1, 1, 1));
    EXPECT_EQ(record.counters.at("own").value, 1);
    EXPECT_EQ(record.counters.at("disturbed_repetitions").value, 1);
  }
}

TEST_F(MadeUpVisits, MarkWhatStaysDisturbed) {
  Visits visits(3, judge);
  add(visits, {1});
  add(visits, {2, 2}, preempted_load);
  EXPECT_EQ(visits.record().disturbed, true);
  EXPECT_THAT(visits.record().seconds, ElementsAre(1, 2, 2));
}

TEST_F(MadeUpVisits, GoOnUntilTheMedianIsPrecise) {
  Visits steady(std::nullopt, judge);
  Visits scattered(std::nullopt, judge);
  for (int visit = 0; visit < 3; ++visit) {
    add(steady, {1, 1.01});
    add(scattered, {1, 1.06});
  }
  EXPECT_EQ(steady.need(), Need::nothing);
  while (scattered.need() == Need::precision) add(scattered, {1, 1.06});
  // 2.5 · (0.06 / 1.35) / 1.03 / √n is below 0.03 from n = 13.
  EXPECT_EQ(scattered.record().seconds.size(), 14);
  EXPECT_NEAR(scattered.record().uncertainty.value_or(0), 0.0288, 1e-4);
}

TEST_F(MadeUpVisits, ReplaceThoseThatFellIntoASlowSpell) {
  Visits visits(std::nullopt, judge);
  add(visits, {1.3, 1.3}, quiet_load, 9);
  add(visits, {1, 1});
  add(visits, {1.2, 1.2}, quiet_load, 9);
  ASSERT_EQ(visits.need(), Need::precision);
  EXPECT_THAT(visits.record().seconds, ElementsAre(1, 1, 1.2, 1.2, 1.3, 1.3));
  add(visits, {1.01, 1.01});
  add(visits, {1.02, 1.02});
  EXPECT_EQ(visits.need(), Need::nothing);
  const Record record = visits.record();
  EXPECT_THAT(record.seconds, ElementsAre(1, 1, 1.01, 1.01, 1.02, 1.02));
  EXPECT_THAT(record.prepare_repetitions, ElementsAre(1, 1, 1));
  EXPECT_EQ(record.counters.at("slowest_spell").value, 1.3);
  EXPECT_EQ(record.disturbed, false);
}

TEST_F(MadeUpVisits, KeepOneThatNoSpellExplains) {
  Visits visits(std::nullopt, judge, 4);
  for (const double seconds : {1, 50, 1, 1}) {
    EXPECT_EQ(visits.need(), Need::share);
    add(visits, {seconds, seconds});
  }
  EXPECT_THAT(visits.record().seconds, ElementsAre(1, 1, 50, 50, 1, 1, 1, 1));
}

TEST(FlopEvidence, FlagsAClaimThatAnyOfItRulesOut) {
  const Ceilings ceilings{.fma = {{"f64", "avx2", 1, 10}, {"f64", "avx2", 2, 20}}};
  const auto bound = [&](double claim, int threads_used, const Counter& counter = {}) {
    Record record{.seconds = {1},
                  .executed_flops = claim,
                  .ceiling_flops_per_second = 20,
                  .threads_used = threads_used};
    record.params.set("precision", std::string("f64"));
    record.counters[counter.name] = counter;
    check_executed_flops(record, ceilings);
    EXPECT_EQ(record.warnings.size(), record.counters.count("most_flops_by_evidence"));
    return record.counters["most_flops_by_evidence"].value.value_or(0);
  };
  EXPECT_EQ(bound(15, 2), 0);
  EXPECT_DOUBLE_EQ(bound(21, 2), 20);
  EXPECT_DOUBLE_EQ(bound(15, 1), 11);
  EXPECT_DOUBLE_EQ(bound(8, 1, {"counted_flops", 5}), 5.5);
  EXPECT_DOUBLE_EQ(bound(8, 1, {"instructions", 0.25, "", Origin::simulated}), 6);
  EXPECT_EQ(bound(8, 1, {"instructions", 1}), 0);
}

}  // namespace
}  // namespace fringe
