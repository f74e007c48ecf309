// Runs a correlator over a recording, on one rank or on all, and writes its sums.
#pragma once

#include <functional>
#include <string>

#include "formats/hdf5.hpp"
#include "formats/vdif.hpp"
#include "jobs/job.hpp"
#include "kernels/correlator/mpi/distributed.hpp"

namespace fringe::jobs {

struct CorrelationOutput {
  std::string path;
  std::int64_t integration_blocks = 0;
  bool has_integration_axis = false;
  // Writes all but the sums, once they are done.
  std::function<void(const hdf5::Group&)> describe;
  Observer& observer;
};

void write_correlation(const CorrelationOutput& output, const correlator::Problem& problem,
                       correlator::Correlator& fx, vdif::Recording& recording);

// Collective. The first `writers` ranks write into the file that rank 0 makes.
void write_correlation(const CorrelationOutput& output, const correlator::Problem& problem,
                       correlator::Distributed& fx, vdif::Recording& recording, int writers);

}  // namespace fringe::jobs
