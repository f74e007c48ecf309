// The job behind `correlate`: from VDIF recordings to a file of visibilities.
#pragma once

#include "jobs/job.hpp"
#include "kernels/correlator/mpi/layout.hpp"
#include "kernels/correlator/pipeline.hpp"

namespace fringe::jobs {

struct CorrelateJob {
  std::vector<std::string> files;
  int fft = 0;  // 0 for data that are channelised already.
  std::optional<double> rate_hz, lo_hz, integration_s;
  std::string delays, out;
  std::string model;  // Of sharing the work between ranks.
  int streaming_ranks = 1;
  bool writes_in_parallel = false;
};

struct Correlated {
  correlator::Problem problem;
  std::int64_t integrations = 0;
  double scan_s = 0;
  correlator::StepSeconds steps{};
  // These two only with a model, or on several ranks.
  std::optional<correlator::Layout> layout;
  std::vector<Counter> counters;
};

// `engine` is a variant of xengine, or one of correlator that has all stages. Collective. Throws
// InputError, and then leaves no output.
Correlated correlate(const CorrelateJob& job, const Choice& engine, Observer& observer);

}  // namespace fringe::jobs
