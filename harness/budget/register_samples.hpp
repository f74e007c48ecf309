// Where each thread of the OpenMP team is, with its registers, at regular steps of the wall clock.
// It needs no permission, but its signals can interrupt a variant's system calls, so use a worker
// of its own.
#pragma once

#include <ctime>
#include <functional>
#include <vector>

#include "harness/budget/context.hpp"
#include "support/activity.hpp"

namespace fringe::budget {

struct Sample : Context {
  Activity mark = Activity::work;
  // Steps that pass in one system call, or without a core, end in a single signal.
  double steps = 1;
  double cpu_steps = 1;  // The thread's CPU time since its last signal.
};

// For each thread, in order of time.
using Samples = std::vector<std::vector<Sample>>;

class RegisterSampler {
 public:
  // Each thread keeps at most `most_samples`.
  RegisterSampler(double period_s, std::size_t most_samples);
  RegisterSampler(const RegisterSampler&) = delete;
  RegisterSampler& operator=(const RegisterSampler&) = delete;
  ~RegisterSampler();

  // Samples only meanwhile.
  void during(const std::function<void()>& run);
  Samples samples() const;
  // Of the process's CPU time meanwhile, the share of threads that are not the team's.
  double unseen_share() const { return 1 - team_ns_ / process_ns_; }

  struct Thread {
    pid_t id = 0;
    timer_t timer{};
    double period_ns = 0;
    std::int64_t cpu_ns = 0;
    std::vector<Sample> samples;
  };

 private:
  std::vector<Thread> threads_;
  double team_ns_ = 0;
  double process_ns_ = 0;
};

}  // namespace fringe::budget
