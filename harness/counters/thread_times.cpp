#include "harness/counters/thread_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mpi/ranks.hpp"

namespace fringe {
namespace {

constexpr std::array<const char*, activity_count> columns{"work_seconds",    "reduction_seconds",
                                                          "barrier_seconds", "lock_seconds",
                                                          "queue_seconds",   "mpi_seconds"};
// Threads are compared over this many periods or more, so that one sample is a small error.
constexpr double least_round_periods = 50;

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

struct ThreadTimes {
  std::array<double, activity_count> seconds{};
  double system_s = 0;
  double asleep_s = 0;
  double preempted_s = 0;

  double of(Activity activity) const { return seconds[static_cast<int>(activity)]; }
  double busy_s() const { return of(Activity::work) + of(Activity::reduction) + system_s; }
  double wait_s() const {
    return asleep_s + sum_of(std::span(seconds).subspan(static_cast<int>(Activity::barrier)));
  }
};

// The mean of the passes.
ThreadTimes times_of(std::span<const ThreadPass> passes, double period_s) {
  const double weight = 1.0 / passes.size();
  ThreadTimes times;
  std::array<double, activity_count> samples{};
  double unmarked_cpu_s = 0;
  for (const ThreadPass& pass : passes) {
    const double cpu_s = std::max(0.0, pass.cpu_s - pass.marked_cpu_s);
    const double absent_s = std::max(0.0, pass.wall_s - sum_of(pass.marked_s) - cpu_s);
    // Time that a hypervisor took is in no queue, so only a thread that slept can have waited.
    const double preempted_s = pass.has_slept ? std::min(absent_s, pass.runnable_s) : absent_s;
    unmarked_cpu_s += weight * cpu_s;
    times.preempted_s += weight * preempted_s;
    times.asleep_s += weight * (absent_s - preempted_s);
    for (std::size_t n = 0; n < activity_count; ++n) {
      times.seconds[n] += weight * pass.marked_s[n];
      samples[n] += weight * pass.samples[n];
    }
  }
  // CPU time without samples was spent in Linux.
  const double count = sum_of(samples);
  const double user_s = std::min(unmarked_cpu_s, count * period_s);
  times.system_s = unmarked_cpu_s - user_s;
  for (std::size_t n = 0; n < activity_count && count > 0; ++n)
    times.seconds[n] += user_s * samples[n] / count;
  return times;
}

// Collective. Round by round, because a long task may fall to another thread in each pass.
double imbalance_of(const std::vector<std::vector<ThreadPass>>& threads, double period_s) {
  const std::size_t passes = threads[0].size();
  double wall_s = 0;
  for (const ThreadPass& pass : threads[0]) wall_s += pass.wall_s;
  const auto rounds = static_cast<std::size_t>(
      std::clamp<double>(ranks::gather(wall_s)[0] / (least_round_periods * period_s), 1, passes));
  double mean_s = 0;
  double longest_s = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::size_t first = passes * round / rounds;
    const std::size_t count = passes * (round + 1) / rounds - first;
    std::vector<double> own(threads.size());
    for (std::size_t n = 0; n < own.size(); ++n)
      own[n] = times_of(std::span(threads[n]).subspan(first, count), period_s).busy_s();
    const ranks::Received<double> busy = ranks::gather_arrays<double>(own);
    mean_s += sum_of(busy.all.span()) / busy.all.size();
    longest_s += std::ranges::max(busy.all);
  }
  return longest_s > 0 ? 1 - mean_s / longest_s : 0;
}

Settings row_of(const ThreadTimes& times, std::int64_t rank, std::int64_t thread) {
  Settings row;
  row.set("rank", rank);
  row.set("thread", thread);
  for (std::size_t n = 0; n < activity_count; ++n) row.set(columns[n], times.seconds[n]);
  row.set("asleep_seconds", times.asleep_s);
  row.set("wait_seconds", times.wait_s());
  row.set("system_seconds", times.system_s);
  row.set("preempted_seconds", times.preempted_s);
  return row;
}

}  // namespace

Activity activity_in(std::string_view module, std::string_view function) {
  const auto starts = [](std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
  };
  if (starts(module, {"libgomp", "libomp", "libiomp"})) return Activity::barrier;
  function.remove_prefix(std::min(function.size(), function.find_first_not_of('_')));
  if (starts(function, {"pthread_barrier"})) return Activity::barrier;
  if (starts(function, {"pthread_mutex", "pthread_spin", "pthread_rwlock", "lll_lock"}))
    return Activity::lock;
  if (starts(function, {"pthread_cond", "sem_wait", "sched_yield"})) return Activity::queue;
  return Activity::work;
}

void store_thread_times(const std::vector<std::vector<ThreadPass>>& threads, double period_s,
                        Record& record) {
  std::vector<ThreadTimes> own(threads.size());
  for (std::size_t n = 0; n < own.size(); ++n) own[n] = times_of(threads[n], period_s);
  const ranks::Received<ThreadTimes> all = ranks::gather_arrays<ThreadTimes>(own);
  Table& table = record.tables["threads"] = {};
  double busy_s = 0;
  double reduction_s = 0;
  double wait_s = 0;
  for (int rank = 0; rank < ranks::count(); ++rank) {
    std::int64_t thread = 0;
    for (const ThreadTimes& times : all.from(rank)) {
      table.rows.push_back(row_of(times, rank, thread++));
      busy_s += times.busy_s();
      reduction_s += times.of(Activity::reduction);
      wait_s += times.wait_s();
    }
  }
  const auto add = [&](const char* name, double value) {
    record.counters[name] = {name, value, "1"};
  };
  add("work_share", (busy_s - reduction_s) / (busy_s + wait_s));
  add("reduction_share", reduction_s / (busy_s + wait_s));
  add("wait_share", wait_s / (busy_s + wait_s));
  add("load_imbalance", imbalance_of(threads, period_s));
}

void store_no_thread_times(const std::string& reason, Record& record) {
  record.tables["threads"] = {.reason = reason};
  for (const char* name : {"work_share", "reduction_share", "wait_share", "load_imbalance"})
    record.counters[name] = {name, std::nullopt, "1", Origin::measured, reason};
}

}  // namespace fringe
