// Counters that are read before and after the timed region. Meters share their passes.
#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "harness/counters/source.hpp"

namespace fringe {

// The timed regions that have been counted.
struct Counted {
  int passes = 0;
  double seconds = 0;  // Of them all.
};

// A meter that cannot count throws nothing, and stores counters with reasons.
class Meter {
 public:
  virtual ~Meter() = default;
  virtual void start() = 0;
  virtual void stop() = 0;
  virtual bool needs_more(const Counted& /*so_far*/) const { return false; }
  // Collective. Adds the quantities of one pass to `record`.
  virtual void store(const Counted& counted, Record& record) const = 0;
};

// Collective. Runs the passes of one repetition under `meters`, and for up to a second more while
// one of them needs it.
Counted run_metered(const std::vector<Meter*>& meters, const CountedPass& pass, int passes);

// Collective. Lets the named sources add to `record`, which holds the timing.
void count_sources(const std::vector<std::string>& sources, const CountedPass& pass,
                   Record& record);

// Collective. The sum over the ranks, divided by `passes`. It has no value if any rank has none.
Counter per_pass(Counter own_total, int passes);

// Stores `counter`, unless the record has a value by that name already. A measured value replaces a
// simulated one, and two reasons are joined.
void offer(const Counter& counter, Record& record);

// Offers a count of misses, as NAME_misses, and the bytes of their cache lines, as NAME_miss_bytes.
void offer_with_bytes(const Counter& misses, Record& record);

// The size of a cache line, if the system gives it.
std::optional<double> line_bytes();

// The threads of this process.
std::vector<pid_t> thread_ids();

// The number that pthread_getcpuclockid() gives for this thread.
inline clockid_t cpu_clock_of(pid_t thread) { return -8 * (thread + 1) + 6; }

}  // namespace fringe
