// Watches the threads of a worker while it times: whether other jobs took their cores, and whether
// the variant used more of them than it was given.
#pragma once

#include <sys/types.h>

#include <vector>

#include "harness/records/load.hpp"

namespace fringe {

class ThreadWatch {
 public:
  // Notes the OpenMP team. `cpus` are the hardware threads of the teams of all ranks.
  explicit ThreadWatch(std::vector<int> cpus);

  void start();
  // Collective. The worst of all ranks.
  Load stop();

  // The team's size, or more if more threads have worked or are still spinning. `timed_s` is the
  // variant's part of all the stretches so far.
  int threads_seen(double timed_s) const;

 private:
  struct Reading {
    double wall_s = 0;
    double team_cpu_s = 0;
    double other_cpu_s = 0;  // Of the threads outside the team, also of those that have ended.
    double children_cpu_s = 0;
    std::vector<double> queued_s;  // For each thread of the team.
    std::vector<double> stolen_s;  // For each hardware thread, by a hypervisor.
  };

  Reading read() const;
  std::vector<pid_t> other_threads() const;
  int spinning_threads() const;

  std::vector<int> cpus_;
  std::vector<pid_t> team_;
  Reading first_;
  double first_calibration_s_ = 0;
  Reading total_;
};

}  // namespace fringe
