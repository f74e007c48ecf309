// The job behind `correlate`: from VDIF recordings to a file of visibilities.
#pragma once

#include "formats/vdif.hpp"
#include "jobs/job.hpp"
#include "kernels/correlator/correlator.hpp"
#include "kernels/correlator/mpi/layout.hpp"
#include "support/outputs.hpp"

namespace fringe::jobs {

// What every correlator reads and writes, planned ones too.
struct CorrelatorFiles {
  std::vector<std::string> files;
  std::optional<double> rate_hz, lo_hz;
  bool force = false;  // Replace an output of another kind.
  std::string delays, out;
};

// Both throw InputError.
void check_files(const CorrelatorFiles& job, const Output& out);
// The file `name` has a row for each stream, each thread or each file.
std::vector<DelayPolynomial> delays_of_streams(const std::string& name,
                                               const vdif::Recording& recording);

struct CorrelateJob : CorrelatorFiles {
  int fft = 0;  // 0 for data that are channelised already.
  std::optional<double> integration_s;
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
