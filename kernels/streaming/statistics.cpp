#include "kernels/streaming/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fringe::streaming {

Tally& Tally::operator+=(const Tally& other) {
  samples += other.samples;
  convolutions += other.convolutions;
  groups += other.groups;
  spills += other.spills;
  work_s += other.work_s;
  reduction_s += other.reduction_s;
  return *this;
}

Tally Statistics::total() const {
  Tally sum;
  for (const Tally& worker : workers) sum += worker;
  return sum;
}

double executed_flops(const Statistics& statistics, int support, bool is_gridding) {
  const Tally total = statistics.total();
  return 8.0 * support * support * static_cast<double>(total.convolutions) +
         (is_gridding ? 2 * static_cast<double>(total.samples - total.convolutions) : 0);
}

std::vector<Counter> counters_of(const Statistics& statistics, int support) {
  const Tally total = statistics.total();
  const auto samples = static_cast<double>(total.samples);
  const auto convolutions = static_cast<double>(total.convolutions);
  const double thread_s = statistics.elapsed_s * static_cast<double>(statistics.workers.size());
  const double busy_s = statistics.master_s + total.work_s + total.reduction_s;
  std::vector<Counter> counters{
      {"seconds_per_sample", statistics.elapsed_s / samples, "s"},
      {"seconds_per_operation", statistics.elapsed_s / (samples * support * support), "s"},
      {"master_seconds", statistics.master_s, "s"},
      {"worker_seconds", total.work_s, "s"},
      {"reduction_seconds", total.reduction_s, "s"},
      {"idle_seconds", std::max(0.0, thread_s - busy_s), "s"},
      {"merge_rate", 1 - convolutions / samples, "1"},
      {"reuse_rate", 1 - static_cast<double>(total.groups) / convolutions, "1"},
      {"private_grid_spills", static_cast<double>(total.spills), "1"},
  };
  for (std::size_t worker = 0; worker < statistics.workers.size(); ++worker) {
    counters.push_back({fmt::format("worker_{}_samples", worker),
                        static_cast<double>(statistics.workers[worker].samples), "samples"});
  }
  for (std::size_t worker = 0; worker < statistics.queue_peaks.size(); ++worker) {
    counters.push_back({fmt::format("worker_{}_queue_peak", worker),
                        static_cast<double>(statistics.queue_peaks[worker]), "batches"});
  }
  return counters;
}

}  // namespace fringe::streaming
