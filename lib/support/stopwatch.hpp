#pragma once

#include <chrono>

namespace fringe {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // The seconds since the last lap or the start.
  double lap() {
    const double elapsed = seconds();
    start_ = Clock::now();
    return elapsed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Action>
double seconds_of(const Action& action) {
  const Stopwatch watch;
  action();
  return watch.seconds();
}

}  // namespace fringe
