// What a job on a uv grid has done so far, and how long each phase took.
#pragma once

#include "device/device.hpp"
#include "fringe/geometry.hpp"
#include "jobs/job.hpp"
#include "support/stopwatch.hpp"

namespace fringe::jobs {

struct GridAccount {
  using Phase = std::pair<std::string, double>;

  std::uint64_t visibilities = 0;
  std::vector<Phase> phase_seconds;
  double executed_flops = 0;  // By the variant, in kernel_s.
  double kernel_s = 0;
  double other_ranks_bytes = 0;
  std::vector<Counter> counters;

  // A phase that never began has taken no time.
  double seconds_in(const std::string& phase) const;
};

class PhaseLog {
 public:
  PhaseLog(GridAccount& account, Observer& observer, std::size_t phases)
      : account_(account), observer_(observer), phases_(phases) {}

  // Ends the phase before. A phase that comes again adds to its time.
  void begin(const std::string& phase);
  double end_phase();
  // Notes a run() of `variant` that has just ended, in the current phase. Collective.
  void add_run(const GridOperator& variant, const Geometry& geometry);
  // Collective.
  void add_other_ranks();

 private:
  GridAccount& account_;
  Observer& observer_;
  std::size_t phases_;
  std::optional<ProfilerRange> range_;
  Stopwatch watch_;
  std::size_t current_ = 0;
  bool has_run_ = false;
};

}  // namespace fringe::jobs
