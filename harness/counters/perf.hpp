// Events of every thread, from perf_event_open(2).
#pragma once

#include <optional>
#include <span>
#include <string>

#include "fringe/kernel.hpp"

namespace fringe {

// An event on one thread. It runs for less time than it is enabled when counters are shared.
struct PerfCount {
  double value = 0;
  double enabled_ns = 0;
  double running_ns = 0;
};

// Gives `counter` the sum of the threads' counts, each scaled to its whole time, or a reason.
// Returns the fraction of their time for which the event ran.
double add_up(std::span<const PerfCount> threads, Counter& counter);

// The cause and remedy, for an errno of perf_event_open.
std::string perf_refusal(int error, bool needs_kernel, bool counts_cycles = false);

// Each event takes a descriptor for each thread, and large nodes pass the usual limit of 1024.
void allow_many_files();

// Why this process cannot count cycles.
std::optional<std::string> why_no_hardware_events();

}  // namespace fringe
