#include "kernels/streaming/engine/master.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/streaming/engine/queues.hpp"
#include "support/activity.hpp"
#include "support/stopwatch.hpp"

namespace fringe::streaming {
namespace {

// One pass over a stream.
class Dispatcher {
 public:
  Dispatcher(const Options& options, Stream& stream, std::span<Worker* const> workers,
             std::span<Sample> batches, std::span<Complex> results)
      : options_(options),
        stream_(stream),
        workers_(workers),
        results_(results),
        queues_(options, batches),
        statistics_{.workers = std::vector<Tally>(workers.size())} {}

  Statistics run(const Sink& sink) {
    const Stopwatch watch;
#pragma omp parallel num_threads(workers_.size())
    {
      const std::size_t worker = omp_get_thread_num();
      try {
        // OpenMP may give fewer threads than it was asked for.
        if (worker == 0) lead(omp_get_num_threads(), sink);
        while (const std::optional<Batch> batch = queues_.take(worker)) work(worker, *batch);
        const Doing reducing(Activity::reduction);
        statistics_.workers[worker].reduction_s = seconds_of([&] { workers_[worker]->finish(); });
      } catch (...) {
        queues_.fail(std::current_exception());
      }
    }
    if (queues_.failure()) std::rethrow_exception(queues_.failure());
    statistics_.workers.resize(team_);
    for (std::size_t worker = 0; worker < team_; ++worker)
      statistics_.queue_peaks.push_back(queues_.peak(worker));
    statistics_.elapsed_s = watch.seconds();
    return statistics_;
  }

 private:
  void work(std::size_t worker, const Batch& batch) {
    const Stopwatch watch;
    const std::span samples(batch.samples, batch.size);
    if (!options_.steps.locality) stream_.locate(samples);
    Tally tally{.samples = batch.size};
    workers_[worker]->process(samples, results_, tally);
    tally.work_s = watch.seconds();
    statistics_.workers[worker] += tally;
    queues_.finish(worker, batch);
  }

  // Works on what `wait` returns, until it returns nothing. None of that is the master's time.
  template <class Wait>
  void help_during(const Wait& wait) {
    statistics_.master_s += leading_.lap();
    while (const std::optional<Batch> batch = wait()) work(0, *batch);
    leading_.lap();
  }

  void lead(std::size_t team, const Sink& sink) {
    leading_.lap();
    team_ = team;
    bins_ = queues_.open(team);
    if (results_.empty()) {
      dispatch(std::numeric_limits<std::size_t>::max());
    } else {
      dispatch_by_windows(sink);
    }
    queues_.close();
    statistics_.master_s += leading_.lap();
  }

  // No batch spans two windows, so a sample in a quiet bin cannot hold the output back for long.
  void dispatch_by_windows(const Sink& sink) {
    const auto hand_on = [&](std::size_t half, std::size_t count) {
      help_during([&] { return queues_.drain_or_take(half); });
      if (count > 0) sink(results_.subspan(half * options_.window, count));
    };
    for (std::size_t earlier = 0;; half_ ^= 1) {
      const std::size_t count = dispatch(options_.window);
      hand_on(half_ ^ 1, earlier);
      if (count < options_.window) return hand_on(half_, count);
      earlier = count;
    }
  }

  // Sends the next `limit` samples, or all that are left, and returns their number.
  std::size_t dispatch(std::size_t limit) {
    std::size_t count = 0;
    for (bool has_more = true; has_more && count < limit;) {
      std::span<Sample> room(arrivals_);
      if (!options_.steps.locality) room = {bins_[0].samples, options_.batch};
      room = room.first(std::min(room.size(), limit - count));
      const std::span<Sample> samples = stream_.read(room);
      has_more = samples.size() == room.size();
      if (!results_.empty()) {
        auto slot = static_cast<std::uint32_t>(half_ * options_.window + count);
        for (Sample& sample : samples) sample.slot = slot++;
      }
      count += samples.size();
      if (options_.steps.locality) {
        route(samples);
      } else {
        bins_[0].size = samples.size();
        send(bins_[0], turn_++);
      }
    }
    // The smallest go last, so that the workers end together.
    std::ranges::sort(bins_, std::greater{}, &Batch::size);
    for (Batch& batch : bins_) send(batch, turn_++);
    return count;
  }

  void route(std::span<Sample> samples) {
    stream_.locate(samples);
    const int region_bits = options_.region_bits;
    const std::size_t full = options_.batch;
    const std::span<Batch> bins(bins_);
    for (const Sample& sample : samples) {
      const std::size_t bin = scattered(neighbourhood_of(sample.at, region_bits), bins.size());
      Batch& batch = bins[bin];
      // There are more bins than the processor's own prefetcher follows.
      __builtin_prefetch(batch.samples + std::min(batch.size + 8, full - 1), 1);
      batch.samples[batch.size] = sample;
      if (++batch.size == full) send(batch, bin);
    }
  }

  void send(Batch& batch, std::size_t home) {
    if (batch.size == 0) return;
    batch.half = half_;
    help_during([&] { return queues_.send_or_take(batch, home % team_); });
  }

  const Options& options_;
  Stream& stream_;
  std::span<Worker* const> workers_;
  std::span<Complex> results_;
  Queues queues_;
  Statistics statistics_;

  // Only the master's thread uses these.
  std::size_t team_ = 1;
  std::size_t turn_ = 0;
  std::size_t half_ = 0;
  std::vector<Batch> bins_;
  std::array<Sample, 256> arrivals_{};
  Stopwatch leading_;
};

}  // namespace

double Master::bytes_needed(const Options& options, bool returns_values) {
  return static_cast<double>(Queues::samples_needed(options) * sizeof(Sample) +
                             (returns_values ? 2 * options.window * sizeof(Complex) : 0));
}

Master::Master(const Options& options, bool returns_values)
    : options_(options),
      batches_(Queues::samples_needed(options)),
      results_(returns_values ? 2 * options.window : 0) {
  // A short stream then takes as much memory as a long one, and no pass meets a page fault.
  std::ranges::fill(batches_, Sample{});
  std::ranges::fill(results_, Complex{});
}

Statistics Master::run(Stream& stream, std::span<Worker* const> workers, const Sink& sink) {
  return Dispatcher(options_, stream, workers, batches_.span(), results_.span()).run(sink);
}

}  // namespace fringe::streaming
