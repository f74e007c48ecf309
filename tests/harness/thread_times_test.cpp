#include "harness/counters/thread_times.hpp"

#include <rapidcheck.h>
#include <unistd.h>

#include "tests/helpers.hpp"

namespace fringe {
namespace {

constexpr double period_s = 1e-3;

// Samples of work, and of spinning at a barrier for the rest of a second.
ThreadPass working_for(double seconds) {
  return {.wall_s = 1, .cpu_s = 1, .samples = {seconds / period_s, 0, (1 - seconds) / period_s}};
}

Record accounted(const std::vector<std::vector<ThreadPass>>& threads) {
  Record record;
  store_thread_times(threads, period_s, record);
  return record;
}

double share(const Record& record, const char* name) {
  return record.counters.at(name).value.value_or(-1);
}

TEST(ThreadTimes, TellSpinningSleepingAndPreemptionApart) {
  const ThreadPass pass{.wall_s = 10,
                        .cpu_s = 6,
                        .runnable_s = 2,
                        .has_slept = true,
                        .marked_s = {0, 1, 0, 0, 0, 1.5},
                        .samples = {3000, 0, 500, 250},
                        .marked_cpu_s = 2};
  const Record record = accounted({{pass, pass}});
  const std::map<std::string, double> expected{
      {"work", 3},  {"reduction", 1}, {"barrier", 0.5}, {"lock", 0.25},   {"queue", 0},
      {"mpi", 1.5}, {"asleep", 1.5},  {"wait", 3.75},   {"system", 0.25}, {"preempted", 2}};
  for (const auto& [name, seconds] : expected)
    EXPECT_DOUBLE_EQ(record.tables.at("threads").rows.at(0).real(name + "_seconds"), seconds)
        << name;
  EXPECT_DOUBLE_EQ(share(record, "wait_share"), 3.75 / 8);
  EXPECT_DOUBLE_EQ(share(record, "reduction_share"), 1.0 / 8);
  EXPECT_DOUBLE_EQ(share(record, "work_share"), 3.25 / 8);
}

TEST(ThreadTimes, DoNotTakeStolenTimeForWaiting) {
  EXPECT_EQ(share(accounted({{{.wall_s = 2, .cpu_s = 1, .samples = {1000}}}}), "wait_share"), 0);
}

TEST(ThreadTimes, SeeAnImbalanceThatChangesSides) {
  const ThreadPass busy = working_for(1);
  const ThreadPass half = working_for(0.5);
  EXPECT_NEAR(share(accounted({{busy, half}, {half, busy}}), "load_imbalance"), 0.25, 1e-12);
  EXPECT_NEAR(share(accounted({{busy, half}, {busy, half}}), "load_imbalance"), 0, 1e-12);
}

TEST(ThreadTimes, AddUpToTheWallTime) {
  EXPECT_TRUE(rc::check([] {
    const auto upto = [](int most) {
      return 1.0 * *rc::gen::resize(100, rc::gen::inRange(0, most));
    };
    const ThreadPass pass{.wall_s = 12,
                          .cpu_s = 1 + upto(8),
                          .runnable_s = upto(20),
                          .has_slept = upto(2) > 0,
                          .marked_s = {0, 1 + upto(2), 0, 0, upto(2)},
                          .samples = {upto(9000), 0, upto(9000)},
                          .marked_cpu_s = upto(2)};
    const Settings row = accounted({{pass}}).tables.at("threads").rows.at(0);
    double total_s = 0;
    for (const std::string name : {"work", "reduction", "wait", "system", "preempted"}) {
      RC_ASSERT(row.real(name + "_seconds") >= 0);
      total_s += row.real(name + "_seconds");
    }
    RC_ASSERT(std::abs(total_s - 12) < 1e-9);
  }));
}

TEST(Marks, AreKeptOnlyWhenAskedAndDoNotNest) {
  { const Doing unseen(Activity::queue); }
  Doing::keep_marks();
  {
    const Doing outer(Activity::reduction);
    const Doing inner(Activity::mpi);
  }
  const std::vector<Mark> marks = Doing::take_marks()[gettid()];
  ASSERT_EQ(marks.size(), 1);
  EXPECT_EQ(marks[0].activity, Activity::reduction);
  EXPECT_GE(marks[0].end_ns, marks[0].begin_ns);
  { const Doing unseen(Activity::queue); }
  EXPECT_TRUE(Doing::take_marks()[gettid()].empty());
}

}  // namespace
}  // namespace fringe
