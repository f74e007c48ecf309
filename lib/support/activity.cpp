#include "support/activity.hpp"

#include <unistd.h>

#include <ctime>
#include <mutex>
#include <utility>

namespace fringe {
namespace {

std::mutex logs_mutex;
std::map<pid_t, std::vector<Mark>> logs;

std::vector<Mark>& own_log() {
  thread_local std::vector<Mark>* const log = [] {
    const std::lock_guard lock(logs_mutex);
    return &logs[gettid()];
  }();
  return *log;
}

thread_local std::atomic<Activity> present = Activity::work;

}  // namespace

std::atomic<bool> Doing::is_keeping_ = false;

std::int64_t clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

void Doing::begin(Activity activity) {
  if (present != Activity::work) return;
  own_log().push_back({activity, clock_ns(CLOCK_MONOTONIC), 0, clock_ns(CLOCK_THREAD_CPUTIME_ID)});
  present = activity;
  is_open_ = true;
}

void Doing::end() {
  Mark& mark = own_log().back();
  mark.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - mark.cpu_ns;
  mark.end_ns = clock_ns(CLOCK_MONOTONIC);
  present = Activity::work;
}

Activity Doing::now() { return present; }

std::map<pid_t, std::vector<Mark>> Doing::take_marks() {
  is_keeping_ = false;
  const std::lock_guard lock(logs_mutex);
  std::map<pid_t, std::vector<Mark>> taken;
  for (auto& [thread, log] : logs) taken[thread] = std::exchange(log, {});
  return taken;
}

}  // namespace fringe
