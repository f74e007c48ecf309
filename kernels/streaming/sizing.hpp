// How many machines keep up with a telescope.
#pragma once

#include <string>
#include <vector>

#include "kernels/streaming/statistics.hpp"

namespace fringe::streaming {

struct Telescope {
  double baselines;
  double channels;
  double integration_s;
  std::string counted{};  // How the baselines were counted.

  double samples_per_second() const { return baselines * channels / integration_s; }
};

// One machine's seconds for a sample.
struct SampleTimes {
  double compute_s;
  double stream_s;
  double input_s;
};

struct Sizing {
  double machines;    // Rounded up.
  std::string limit;  // "compute", "stream" or "input"; the first of them at a tie.
};

Sizing size_for(const Telescope& telescope, const SampleTimes& times);

// A pass both feeds and computes. Of the master and the average worker, the busier is charged the
// whole elapsed time, so that the machines counted do keep up, and the other only its own time.
SampleTimes sample_times(const Statistics& statistics, double input_bytes_per_second);

std::vector<Parameter> telescope_parameters();
Telescope telescope_of(const Settings& settings);
std::vector<Counter> sizing_counters(const Settings& settings, const Statistics& statistics);

}  // namespace fringe::streaming
