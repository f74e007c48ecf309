#include "harness/worker/thread_watch.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "harness/counters/meter.hpp"
#include "harness/machine/ceiling_loops.hpp"
#include "mpi/ranks.hpp"
#include "support/activity.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

double clock_s(clockid_t clock) { return 1e-9 * static_cast<double>(clock_ns(clock)); }

// It fills the core's arithmetic units, so a busy sibling thread slows it, as a lower clock does.
double calibration_loop_s() {
  constexpr std::size_t rounds = 8000;
  double least_s = HUGE_VAL;
  for (int trial = 0; trial < 3; ++trial)
    least_s = std::min(least_s, seconds_of([] { baseline::ceiling_loops().fma_f64(rounds); }));
  return least_s;
}

double tick_s() { return 1 / static_cast<double>(sysconf(_SC_CLK_TCK)); }

std::vector<double> stolen_seconds(const std::vector<int>& cpus) {
  std::vector<double> seconds(cpus.size());
  std::ifstream file("/proc/stat");
  for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
    std::istringstream words(line);
    std::string name;
    std::array<double, 8> ticks{};
    words >> name;
    for (double& count : ticks) words >> count;
    for (std::size_t n = 0; n < cpus.size(); ++n) {
      if (name == fmt::format("cpu{}", cpus[n])) seconds[n] = ticks.back() * tick_s();
    }
  }
  return seconds;
}

double largest_rise(const std::vector<double>& first, const std::vector<double>& last) {
  double rise = 0;
  for (std::size_t n = 0; n < first.size(); ++n) rise = std::max(rise, last[n] - first[n]);
  return rise;
}

}  // namespace

ThreadWatch::ThreadWatch(std::vector<int> cpus)
    : cpus_(std::move(cpus)), team_(omp_get_max_threads()) {
#pragma omp parallel
  team_[omp_get_thread_num()] = gettid();
}

ThreadWatch::Reading ThreadWatch::read() const {
  Reading reading{.stolen_s = stolen_seconds(cpus_)};
  for (const pid_t thread : team_) {
    double running_ns = 0;
    double queued_ns = 0;
    std::ifstream(fmt::format("/proc/self/task/{}/schedstat", thread)) >> running_ns >> queued_ns;
    reading.queued_s.push_back(1e-9 * queued_ns);
  }
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  for (const timeval& time : {children.ru_utime, children.ru_stime})
    reading.children_cpu_s +=
        static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  // Reading a thread's clock also brings its part of the process's up to date.
  for (const pid_t thread : other_threads()) clock_s(cpu_clock_of(thread));
  for (const pid_t thread : team_) reading.team_cpu_s += clock_s(cpu_clock_of(thread));
  reading.other_cpu_s = clock_s(CLOCK_PROCESS_CPUTIME_ID) - reading.team_cpu_s;
  reading.wall_s = clock_s(CLOCK_MONOTONIC);
  return reading;
}

void ThreadWatch::start() {
  first_calibration_s_ = calibration_loop_s();
  first_ = read();
}

Load ThreadWatch::stop() {
  const Reading last = read();
  const double wall_s = last.wall_s - first_.wall_s;
  const double other_s = last.other_cpu_s - first_.other_cpu_s;
  const double children_s = last.children_cpu_s - first_.children_cpu_s;
  total_.wall_s += wall_s;
  total_.team_cpu_s += last.team_cpu_s - first_.team_cpu_s;
  total_.other_cpu_s += other_s;
  total_.children_cpu_s += children_s;
  // Waiting for the point's own threads is no disturbance.
  const bool share_cpus = std::set(cpus_.begin(), cpus_.end()).size() < cpus_.size();
  const double queued_s =
      share_cpus ? 0 : largest_rise(first_.queued_s, last.queued_s) - other_s - children_s;
  // Stolen time is counted in ticks, so one tick may stem from before the stretch.
  const double stolen_s = largest_rise(first_.stolen_s, last.stolen_s) - tick_s();
  const Load own{(std::max(0.0, queued_s) + std::max(0.0, stolen_s)) / wall_s,
                 (first_calibration_s_ + calibration_loop_s()) / 2};
  Load worst;
  for (const Load& load : ranks::gather(own)) {
    worst = {std::max(worst.lost_share, load.lost_share),
             std::max(worst.calibration_s, load.calibration_s)};
  }
  return worst;
}

std::vector<pid_t> ThreadWatch::other_threads() const {
  std::vector<pid_t> others = thread_ids();
  std::erase_if(others, [&](pid_t thread) { return std::ranges::count(team_, thread) > 0; });
  return others;
}

int ThreadWatch::spinning_threads() const {
  const std::vector<pid_t> others = other_threads();
  const auto running_during = [&](int milliseconds) {
    std::vector<double> first_s(others.size());
    for (std::size_t n = 0; n < others.size(); ++n) first_s[n] = clock_s(cpu_clock_of(others[n]));
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    int running = 0;
    for (std::size_t n = 0; n < others.size(); ++n)
      running += clock_s(cpu_clock_of(others[n])) - first_s[n] > 2e-5 * milliseconds ? 1 : 0;
    return running;
  };
  if (others.empty() || running_during(10) == 0) return 0;
  // A library's idle threads spin for some milliseconds before they sleep.
  running_during(50);
  return running_during(30);
}

int ThreadWatch::threads_seen(double timed_s) const {
  const auto team = static_cast<int>(team_.size());
  const double cpu_s = total_.team_cpu_s + total_.other_cpu_s + total_.children_cpu_s;
  const double beyond_team = (cpu_s - team * total_.wall_s) / timed_s;
  int more = std::max(spinning_threads(), static_cast<int>(std::ceil(beyond_team - 0.25)));
  // A new thread inherits its parent's core, so it shows only in who used that core. A threaded
  // variant may leave the team idle, and work on as many threads of its own.
  constexpr double least_cpu_s = 2e-4;
  if (team == 1 && total_.other_cpu_s > std::max(least_cpu_s, 0.1 * timed_s))
    more = std::max(more, 1);
  return team + more;
}

}  // namespace fringe
