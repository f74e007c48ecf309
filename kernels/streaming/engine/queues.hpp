// The bounded queues from the master to its workers, and the memory of their batches.
//
// Worker 0 is the master's own thread. Where the master has to wait, it is handed a batch to work
// on if there is one, so no thread spins and none sleeps beside work that it may do.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/streaming/engine/options.hpp"
#include "kernels/streaming/stream.hpp"

namespace fringe::streaming {

struct Batch {
  Sample* samples = nullptr;
  std::size_t size = 0;
  std::size_t half = 0;  // Which of the two windows of degridded values it fills.
};

class Queues {
 public:
  // The samples that `memory` must hold.
  static std::size_t samples_needed(const Options& options) {
    return (options.bins + options.workers * options.capacity) * options.batch;
  }

  Queues(const Options& options, std::span<Sample> memory);

  // The master's calls. Once a thread has failed they throw its exception.

  // Uses only the first `workers`, and gives the master an empty batch for each bin.
  std::vector<Batch> open(std::size_t workers);
  // Queues `batch` and replaces it with an empty one. If there is no room, it blocks until there
  // is, or returns a batch that worker 0 must process before it tries again. With locality, another
  // worker than `home` gets the batch if that one is busy.
  std::optional<Batch> send_or_take(Batch& batch, std::size_t home);
  // Returns batches for worker 0 until every batch of this half is finished.
  std::optional<Batch> drain_or_take(std::size_t half);
  void close();

  // Blocks until there is a batch. Returns none once the queues are closed and there is no more
  // for this worker, or once a thread has failed.
  std::optional<Batch> take(std::size_t worker);
  void finish(std::size_t worker, const Batch& batch);

  // Wakes every thread. Only the first failure is kept.
  void fail(std::exception_ptr failure);

  // REQUIRES: the team has ended.
  std::exception_ptr failure() const { return failure_; }
  std::size_t peak(std::size_t worker) const { return queues_[worker].peak; }

 private:
  struct Queue {
    std::deque<Batch> waiting;
    std::size_t held = 0;  // Those waiting, and the one in progress.
    std::size_t peak = 0;
    std::condition_variable changed;
  };

  // These need the lock.
  std::size_t target_for(std::size_t home) const;
  std::optional<Batch> next_for(std::size_t worker);
  void hold_one_more(std::size_t worker);
  Batch empty_batch();
  template <class IsDone>
  std::optional<Batch> work_until(std::unique_lock<std::mutex>& lock, const IsDone& is_done);

  Options options_;
  std::mutex mutex_;
  std::vector<Queue> queues_;
  std::vector<Sample*> free_;
  std::array<std::size_t, 2> unfinished_{};
  bool closed_ = false;
  std::exception_ptr failure_;
};

}  // namespace fringe::streaming
