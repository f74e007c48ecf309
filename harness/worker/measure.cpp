#include "harness/worker/measure.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "harness/counters/meter.hpp"
#include "harness/worker/device_passes.hpp"
#include "mpi/ranks.hpp"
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
std::vector<double> repeat(const std::function<double()>& pass, int passes, int repetitions) {
  benchmark::RegisterBenchmark("pass",
                               [&](benchmark::State& state) {
                                 while (state.KeepRunning()) state.SetIterationTime(pass());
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
    const ProfilerRange range("check");
    Check check = ranks::index() == 0 ? trial_.check() : Check();
    check.error = ranks::gather(check.error)[0];
    if (count_++ == 0 || !(check.error <= worst_.error)) worst_ = std::move(check);
    return ledger_.kernel_s > 0 ? ledger_.kernel_s : seconds;
  }

  bool is_wrong() const { return !(worst_.error <= tolerance_); }
  const Check& worst() const { return worst_; }
  int count() const { return count_; }

 private:
  Trial& trial_;
  double tolerance_;
  Ledger& ledger_;
  Check worst_;
  int count_ = 0;
};

}  // namespace

void measure(Trial& trial, int repetitions, Record& record,
             const std::vector<std::string>& sources) {
  const double prepare_s = seconds_on_all_ranks([&] {
    const ProfilerRange range("prepare");
    trial.prepare();
  });
  Device* const device = device_of(record.backend);
  Ledger unused;
  Ledger& ledger = device != nullptr ? device->ledger : unused;
  const Ledger prepared = ledger;
  CheckedPasses checked(trial, record.tolerance, ledger);
  const double warm_up_s = ranks::gather(seconds_of([&] { checked.run(); }))[0];
  const auto passes = static_cast<int>(std::clamp(least_repetition_s / warm_up_s, 1.0, max_passes));
  const std::vector<double> seconds = repeat([&] { return checked.run(); }, passes, repetitions);

  // A variant's own counters describe its last pass, which should be a timed one.
  const Work work = work_of_all_ranks(trial);
  record.items = work.items;
  record.flops = work.flops;
  record.executed_flops = work.executed_flops;
  record.passes_per_repetition = passes;
  record.seconds = seconds;
  if (!checked.is_wrong()) {
    count_sources(
        sources, [&](const auto& before, const auto& after) { return checked.run(before, after); },
        record);
  }

  const Check& worst = checked.worst();
  if (std::isfinite(worst.error)) record.error = worst.error;
  record.checked_fraction = worst.checked_fraction;
  if (checked.is_wrong()) {
    record.status = "wrong";
    record.passes_per_repetition.reset();
    record.seconds.clear();
    record.counters.clear();
    record.tables.clear();
    const std::string fault =
        record.error ? fmt::format("error {:.2g} is above {:.2g}", worst.error, record.tolerance)
                     : "the output is not finite";
    record.reason = fmt::format("{} in pass {}: {}", fault, checked.count(), worst.worst);
    return;
  }
  if (!(work.executed_flops >= 0 && std::isfinite(work.executed_flops))) {
    throw std::runtime_error(
        fmt::format("the variant claims {} executed flops", work.executed_flops));
  }
  record.status = "ok";
  record.prepare_seconds = prepare_s;
  record.counters["compulsory_bytes"] = {"compulsory_bytes", work.compulsory_bytes, "B",
                                         Origin::modelled};
  for (const Counter& counter : work.counters) record.counters[counter.name] = counter;
  for (const Stage& stage : trial.stages()) {
    const ProfilerRange range(stage.name.c_str());
    const std::string name = stage.name + "_seconds";
    record.counters[name] = {
        name, median(repeat([&] { return seconds_of(stage.run); }, passes, repetitions)), "s"};
  }
  if (ledger.kernel_s == 0) return;
  for (const Counter& counter : device_counters(trial, *device, prepared))
    record.counters[counter.name] = counter;
}

}  // namespace fringe
