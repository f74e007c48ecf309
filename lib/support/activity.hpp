// Marks the stretches in which a thread does not do the kernel's own work, where a profiler could
// not tell that from the code alone. Unless marks are being kept, one costs a load and a branch.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

namespace fringe {

enum class Activity { work, reduction, barrier, lock, queue, mpi };
inline constexpr std::size_t activity_count = 6;

struct Mark {
  Activity activity;
  std::int64_t begin_ns;  // Of CLOCK_MONOTONIC.
  std::int64_t end_ns;
  std::int64_t cpu_ns;
};

std::int64_t clock_ns(clockid_t clock);

// Marks its own lifetime. One inside another has no effect.
class Doing {
 public:
  explicit Doing(Activity activity) {
    if (is_keeping_.load(std::memory_order_relaxed)) begin(activity);
  }
  Doing(const Doing&) = delete;
  Doing& operator=(const Doing&) = delete;
  ~Doing() {
    if (is_open_) end();
  }

  // What the calling thread is marked as, while marks are kept. A signal handler may ask.
  static Activity now();
  static void keep_marks() { is_keeping_ = true; }
  // Keeps no more. Returns each thread's marks, in order, by its id.
  // REQUIRES: no thread is inside a mark.
  static std::map<pid_t, std::vector<Mark>> take_marks();

 private:
  void begin(Activity activity);
  static void end();

  static std::atomic<bool> is_keeping_;
  bool is_open_ = false;
};

}  // namespace fringe
