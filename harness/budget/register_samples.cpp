#include "harness/budget/register_samples.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "fringe/error.hpp"
#include "harness/counters/meter.hpp"
#include "support/parallel.hpp"

namespace fringe::budget {
namespace {

std::atomic<bool> keeps_samples = false;

void on_timer(int /*signal_number*/, siginfo_t* info, void* interrupted) {
  auto& thread = *static_cast<RegisterSampler::Thread*>(info->si_value.sival_ptr);
  const std::int64_t before_ns = std::exchange(thread.cpu_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID));
  if (!keeps_samples.load() || thread.samples.size() == thread.samples.capacity()) return;
  thread.samples.push_back({context_in(interrupted), Doing::now(), 1.0 + info->si_overrun,
                            static_cast<double>(thread.cpu_ns - before_ns) / thread.period_ns});
}

}  // namespace

RegisterSampler::RegisterSampler(double period_s, std::size_t most_samples)
    : threads_(team_size()) {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = on_timer;
  sigaction(SIGPROF, &action, nullptr);
#pragma omp parallel
  threads_[thread_index()].id = gettid();
  const auto period_ns = static_cast<std::int64_t>(1e9 * period_s);
  const timespec period{period_ns / 1'000'000'000, period_ns % 1'000'000'000};
  for (Thread& thread : threads_) {
    // Written once, so that keeping a sample takes no page fault.
    thread.samples.resize(most_samples);
    thread.samples.clear();
    thread.period_ns = static_cast<double>(period_ns);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event.sigev_value.sival_ptr = &thread;
    event._sigev_un._tid = thread.id;
    const itimerspec steps{period, period};
    if (timer_create(CLOCK_MONOTONIC, &event, &thread.timer) != 0 ||
        timer_settime(thread.timer, 0, &steps, nullptr) != 0)
      throw InputError("the system gives no timer to sample with; raise `ulimit -i`");
  }
}

// Ignoring the signal drops those that are pending.
RegisterSampler::~RegisterSampler() {
  for (const Thread& thread : threads_) timer_delete(thread.timer);
  static_cast<void>(std::signal(SIGPROF, SIG_IGN));
}

void RegisterSampler::during(const std::function<void()>& run) {
  const auto add_clocks = [&](double sign) {
    for (const Thread& thread : threads_)
      team_ns_ += sign * static_cast<double>(clock_ns(cpu_clock_of(thread.id)));
    process_ns_ += sign * static_cast<double>(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  };
  add_clocks(-1);
  Doing::keep_marks();
  keeps_samples = true;
  run();
  keeps_samples = false;
  Doing::take_marks();
  add_clocks(1);
}

Samples RegisterSampler::samples() const {
  Samples all;
  for (const Thread& thread : threads_) all.push_back(thread.samples);
  return all;
}

}  // namespace fringe::budget
