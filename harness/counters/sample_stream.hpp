// Where one thread is, at regular steps, from perf_event_open(2). Only user space is seen.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "support/files.hpp"

namespace fringe {

struct CodeSample {
  std::uint64_t address;
  std::int64_t time_ns;  // Of CLOCK_MONOTONIC.
};

class SampleStream {
 public:
  enum class Event { cpu_clock, cycles };
  // It has room for over twice as many samples between start() and stop().
  static constexpr int expected_samples = 2000;

  // A step of cycles is as long as `period_s` at 2.5 GHz. Throws InputError with the remedy.
  SampleStream(Event event, pid_t thread, double period_s);
  SampleStream(const SampleStream&) = delete;
  SampleStream& operator=(const SampleStream&) = delete;
  ~SampleStream();

  void start() const;
  void stop() const;
  // The samples since the last call, in order.
  std::vector<CodeSample> take();
  // Whether samples were lost for lack of room, or because Linux throttled them.
  bool has_gaps() const { return has_gaps_; }

 private:
  Descriptor event_;
  void* pages_ = nullptr;
  bool has_gaps_ = false;
};

}  // namespace fringe
