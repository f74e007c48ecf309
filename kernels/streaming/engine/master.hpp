// The master, which reads a stream and deals it to workers in batches. It knows no convolution.
#pragma once

#include "kernels/streaming/engine/options.hpp"
#include "kernels/streaming/statistics.hpp"
#include "kernels/streaming/stream.hpp"

namespace fringe::streaming {

// One thread's.
class Worker {
 public:
  virtual ~Worker() = default;
  // A degridder sets results[sample.slot]. Adds its convolutions, groups and spills to `tally`.
  virtual void process(std::span<const Sample> samples, std::span<Complex> results,
                       Tally& tally) = 0;
  // After its last batch: adds to the output whatever it has kept back.
  virtual void finish() = 0;
};

class Master {
 public:
  static double bytes_needed(const Options& options, bool returns_values);

  // Takes all the memory that any stream needs.
  Master(const Options& options, bool returns_values);

  // Runs on the OpenMP team, with a thread for each worker. `sink` is called, on this thread, if
  // the master returns values. An exception on any thread ends the pass and is thrown again here.
  Statistics run(Stream& stream, std::span<Worker* const> workers, const Sink& sink);

 private:
  Options options_;
  Buffer<Sample> batches_;
  Buffer<Complex> results_;  // Two windows: one is finished while the other is begun.
};

}  // namespace fringe::streaming
