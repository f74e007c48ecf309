// What one pass over a stream did, and where its time went.
#pragma once

#include <cstdint>
#include <vector>

#include "fringe/kernel.hpp"

namespace fringe::streaming {

struct Tally {
  std::uint64_t samples = 0;
  std::uint64_t convolutions = 0;  // The samples that merging left.
  std::uint64_t groups = 0;        // Convolutions that had to load or store their cells.
  std::uint64_t spills = 0;        // Times that a private grid was full.
  double work_s = 0;
  double reduction_s = 0;

  Tally& operator+=(const Tally& other);
};

struct Statistics {
  double elapsed_s = 0;
  double master_s = 0;  // Reading, routing and handing on values; not its work as a worker.
  std::vector<Tally> workers{};
  std::vector<std::size_t> queue_peaks{};  // In batches, for each worker.

  Tally total() const;
};

// Merging costs a gridder two additions a sample, and a degridder only a copy.
double executed_flops(const Statistics& statistics, int support, bool is_gridding);

// REQUIRES: there was a sample.
std::vector<Counter> counters_of(const Statistics& statistics, int support);

}  // namespace fringe::streaming
