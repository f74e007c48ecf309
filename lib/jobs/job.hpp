// What every whole job shares. A job prints nothing and leaves the process as it found it: what it
// has to say, or needs done to the process, goes to its caller's Observer.
#pragma once

#include <omp.h>

#include <string>
#include <vector>

#include "fringe/kernel.hpp"
#include "support/files.hpp"

namespace fringe::jobs {

// The registered variant that does the work.
struct Choice {
  const VariantInfo* variant = nullptr;
  Settings settings;

  int threads() const { return static_cast<int>(settings.integer("threads")); }
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void warn(const std::string& /*text*/) {}
  // One of so many steps.
  virtual void begin(const std::string& /*step*/, std::size_t /*steps*/) {}
  // The time to pin threads: processes that read have started, and will not inherit one processor.
  virtual void start_computing() {}
  // Collective. The job has no more use for the other ranks.
  virtual void part_from_ranks() {}
};

// The size of the calling thread's OpenMP team, while this object lives.
class TeamSize {
 public:
  explicit TeamSize(int threads) { omp_set_num_threads(threads); }
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace fringe::jobs
