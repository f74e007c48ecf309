#include "harness/worker/measure.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "harness/counters/meter.hpp"
#include "harness/worker/device_passes.hpp"
#include "harness/worker/thread_watch.hpp"
#include "mpi/ranks.hpp"
#include "support/parallel.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

// A quick kernel is run several times in each repetition, until that takes about this long.
constexpr double least_repetition_s = 0.02;
constexpr double max_passes = 100;

class Collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration && run.iterations > 0) {
        seconds.push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
      }
    }
  }

  std::vector<double> seconds;
};

// For each repetition, the mean of what `pass` returns. The count of passes is fixed, because the
// library's own calibration would not allow for the untimed clearing and checking.
std::vector<double> repeat(
    const std::function<double()>& pass, int passes, int repetitions,
    const std::function<void()>& before = [] {}, const std::function<void()>& after = [] {}) {
  benchmark::RegisterBenchmark("pass",
                               [&](benchmark::State& state) {
                                 before();
                                 while (state.KeepRunning()) state.SetIterationTime(pass());
                                 after();
                               })
      ->UseManualTime()
      ->Iterations(passes)
      ->Repetitions(repetitions);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
  if (std::ssize(collector.seconds) != repetitions)
    throw std::runtime_error("Google Benchmark lost a repetition");
  return collector.seconds;
}

// From when all ranks start until the last has finished.
template <class Action>
double seconds_on_all_ranks(const Action& action) {
  // Ranks that have long been waiting are asleep, and leave the first barrier late.
  ranks::barrier();
  ranks::barrier();
  return seconds_of([&] {
    action();
    ranks::barrier();
  });
}

Work work_of_all_ranks(const Trial& trial) {
  Work work = trial.work();
  work.items = ranks::sum(work.items);
  for (double* part : {&work.flops, &work.executed_flops, &work.compulsory_bytes})
    *part = ranks::sum(*part);
  return work;
}

// Runs checked passes, and remembers the worst. After a wrong one it runs no more.
class CheckedPasses {
 public:
  CheckedPasses(Trial& trial, double tolerance, Ledger& ledger)
      : trial_(trial), tolerance_(tolerance), ledger_(ledger) {}

  double run(const std::function<void()>& before = {}, const std::function<void()>& after = {}) {
    if (is_wrong()) return 0;
    trial_.reset();
    ledger_.kernel_s = 0;
    if (before) {
      // Waiting for another rank's reset is not to be counted.
      ranks::barrier();
      before();
    }
    const double seconds = seconds_on_all_ranks([&] {
      const ProfilerRange range("run");
      trial_.run();
    });
    if (after) after();
    wall_seconds_.push_back(seconds);
    const ProfilerRange range("check");
    Check check = ranks::index() == 0 ? trial_.check() : Check();
    check.error = ranks::gather(check.error)[0];
    if (count_++ == 0 || !(check.error <= worst_.error)) worst_ = std::move(check);
    return ledger_.kernel_s > 0 ? ledger_.kernel_s : seconds;
  }

  bool is_wrong() const { return !(worst_.error <= tolerance_); }
  const Check& worst() const { return worst_; }
  int count() const { return count_; }
  // Of each pass, with a device's transfers.
  const std::vector<double>& wall_seconds() const { return wall_seconds_; }

 private:
  Trial& trial_;
  double tolerance_;
  Ledger& ledger_;
  Check worst_;
  int count_ = 0;
  std::vector<double> wall_seconds_;
};

// With as many digits as tell the two apart.
std::string excess(double error, double limit) {
  int digits = 2;
  const auto text = [&](double value) { return fmt::format("{:.{}g}", value, digits); };
  while (digits < 17 && text(error) == text(limit)) ++digits;
  return fmt::format("error {} is above {}", text(error), text(limit));
}

void mark_wrong(const Check& check, double limit, const std::string& when, Record& record) {
  record.status = "wrong";
  record.error = std::isfinite(check.error) ? std::optional(check.error) : std::nullopt;
  record.passes_per_repetition.reset();
  record.prepare_seconds.reset();
  record.seconds.clear();
  record.counters.clear();
  record.tables.clear();
  const std::string fault = record.error ? excess(check.error, limit) : "the output is not finite";
  record.reason = fmt::format("{} {}: {}", fault, when, check.worst);
}

// Their problems have less to average over than the measured one, and a fault in them is gross.
void make_last_checks(Trial& trial, const Order& order, Record& record) {
  const double limit = std::max(record.tolerance, std::min(10 * record.tolerance, 0.3));
  Check check = trial.check_every_output();
  if (check.error <= limit) check = trial.check_promises(order.make_variant());
  if (!(check.error <= limit)) mark_wrong(check, limit, "after the timing", record);
}

void hold_threads_to_claim(const ThreadWatch& watch, double timed_s, Record& record) {
  const int seen = ranks::sum(watch.threads_seen(timed_s));
  // A device's driver has threads of its own.
  if (record.device || seen <= ranks::sum(static_cast<int>(team_size()))) return;
  record.warnings.push_back(fmt::format(
      "{} ran on at least {} threads, not {}; leave none spinning, and use only OpenMP's team",
      record.variant, seen, record.threads_used));
  record.threads_used = seen;
}

}  // namespace

Loads measure(Trial& trial, const Order& order, Record& record) {
  Loads loads;
  ThreadWatch watch(record.cpus);
  watch.start();
  const double prepare_s = order.creation_s + seconds_on_all_ranks([&] {
                             const ProfilerRange range("prepare");
                             trial.prepare();
                           });
  Device* const device = device_of(record.backend);
  Ledger unused;
  Ledger& ledger = device != nullptr ? device->ledger : unused;
  const Ledger prepared = ledger;
  CheckedPasses checked(trial, record.tolerance, ledger);
  const double warm_up_s = ranks::gather(seconds_of([&] { checked.run(); }))[0];
  loads.of_preparation = watch.stop();
  const auto passes = static_cast<int>(std::clamp(least_repetition_s / warm_up_s, 1.0, max_passes));
  loads.is_long = ranks::gather(prepare_s)[0] + warm_up_s > order.long_start_s;
  const int repetitions =
      std::max(order.repetitions, loads.is_long ? order.repetitions_if_long : 0);
  record.seconds =
      repeat([&] { return checked.run(); }, passes, repetitions, [&] { watch.start(); },
             [&] { loads.of_repetitions.push_back(watch.stop()); });
  const std::vector<double> wall_s = checked.wall_seconds();
  hold_threads_to_claim(watch, std::reduce(wall_s.begin(), wall_s.end(), prepare_s), record);

  // A variant's own counters describe its last pass, which should be a timed one.
  const Work work = work_of_all_ranks(trial);
  record.items = work.items;
  record.flops = work.flops;
  if (work.knows_executed_flops) record.executed_flops = work.executed_flops;
  record.passes_per_repetition = passes;
  if (!checked.is_wrong()) {
    count_sources(
        order.sources,
        [&](const auto& before, const auto& after) { return checked.run(before, after); }, record);
  }
  record.error = checked.worst().error;
  record.checked_fraction = checked.worst().checked_fraction;
  if (checked.is_wrong()) {
    mark_wrong(checked.worst(), record.tolerance, fmt::format("in pass {}", checked.count()),
               record);
    return loads;
  }
  if (!(work.executed_flops >= 0 && std::isfinite(work.executed_flops))) {
    throw std::runtime_error(
        fmt::format("the variant claims {} executed flops", work.executed_flops));
  }
  record.status = "ok";
  // Whatever a variant leaves until its first pass is preparation too.
  const double excess_s = std::max(0.0, wall_s[0] - median({wall_s.begin() + 1, wall_s.end()}));
  record.prepare_seconds = prepare_s + excess_s;
  std::vector<Counter> counters{{"first_pass_excess_seconds", excess_s, "s"},
                                {"compulsory_bytes", work.compulsory_bytes, "B", Origin::modelled}};
  std::ranges::copy(work.counters, std::back_inserter(counters));
  for (const Stage& stage : order.times_stages ? trial.stages() : std::vector<Stage>()) {
    const ProfilerRange range(stage.name.c_str());
    const std::vector<double> seconds =
        repeat([&] { return seconds_of(stage.run); }, passes, std::max(repetitions, 3));
    counters.push_back({stage.name + "_seconds", median(seconds), "s"});
  }
  if (ledger.kernel_s > 0 && order.times_stages)
    std::ranges::copy(device_counters(trial, *device, prepared), std::back_inserter(counters));
  for (const Counter& counter : counters) record.counters[counter.name] = counter;
  // No rank has the whole problem to derive others from.
  if (order.make_variant && ranks::count() == 1) make_last_checks(trial, order, record);
  return loads;
}

}  // namespace fringe
