// Divides each thread's time into work, waiting and reduction, from its clocks, samples and marks.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "harness/records/record.hpp"
#include "support/activity.hpp"

namespace fringe {

// What was seen of one thread in one pass.
struct ThreadPass {
  double wall_s = 0;
  double cpu_s = 0;
  double runnable_s = 0;  // In the queue for a core.
  bool has_slept = false;
  // By Activity: the wall time of its marks, and the samples outside all marks.
  std::array<double, activity_count> marked_s{};
  std::array<double, activity_count> samples{};
  double marked_cpu_s = 0;
};

// What a thread does while it runs in `function`, which may be empty, of the library `module`.
Activity activity_in(std::string_view module, std::string_view function);

// Collective. Adds the table `threads` and the shares of time. Each of this rank's `threads` has
// the same passes, and a sample stands for `period_s`.
void store_thread_times(const std::vector<std::vector<ThreadPass>>& threads, double period_s,
                        Record& record);
void store_no_thread_times(const std::string& reason, Record& record);

}  // namespace fringe
