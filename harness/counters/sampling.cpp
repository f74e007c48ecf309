// Samples every thread during real passes, for the hottest code and for each thread's waiting.
#include <fmt/format.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <unordered_map>

#include "fringe/error.hpp"
#include "harness/counters/hot_spots.hpp"
#include "harness/counters/meter.hpp"
#include "harness/counters/perf.hpp"
#include "harness/counters/sample_stream.hpp"
#include "harness/counters/thread_times.hpp"
#include "mpi/ranks.hpp"
#include "support/statistics.hpp"

namespace fringe {
namespace {

constexpr double least_period_s = 250e-6;
constexpr double wanted_s = 0.25;
constexpr double least_s = 0.04;
constexpr double least_sampled_pass_s = 1e-3;
// It carries the addresses from the worker to the supervisor, which names them.
constexpr const char* unnamed_table = "sampled_addresses";

constexpr const char* too_short = "it needs passes of 1 ms, and 40 ms in all; enlarge the problem";

using Event = SampleStream::Event;

struct Place {
  std::string file;  // Empty for the program itself.
  std::uint64_t address = 0;
  Activity activity = Activity::work;
};

Place place_of(std::uint64_t address) {
  const CodeAddress place = in_its_file(address);
  return {place.file, place.address,
          activity_in(fs::path(place.file).filename().string(), place.symbol)};
}

struct Scheduling {
  double runnable_ns = 0;
  double sleeps = 0;
};

Scheduling scheduling_of(pid_t thread) {
  const std::string folder = fmt::format("/proc/self/task/{}/", thread);
  Scheduling scheduling;
  double running_ns = 0;
  std::ifstream(folder + "schedstat") >> running_ns >> scheduling.runnable_ns;
  std::ifstream status(folder + "status");
  for (std::string word; status >> word && word != "voluntary_ctxt_switches:";) continue;
  status >> scheduling.sleeps;
  return scheduling;
}

struct Clocks {
  std::int64_t wall_ns = 0;
  std::int64_t cpu_ns = 0;
};

Clocks clocks_of(pid_t thread) {
  return {clock_ns(CLOCK_MONOTONIC), clock_ns(cpu_clock_of(thread))};
}

struct SampledThread {
  SampledThread(pid_t thread, double period_s, bool has_cycles)
      : id(thread), clock(Event::cpu_clock, thread, period_s) {
    if (has_cycles) cycles.emplace(Event::cycles, thread, period_s);
  }

  pid_t id;
  SampleStream clock;
  std::optional<SampleStream> cycles;
  Scheduling scheduled;
  Clocks first;
  Clocks last;
  std::vector<ThreadPass> passes;
};

class Sampler final : public Meter {
 public:
  explicit Sampler(double period_s) : period_s_(period_s) {
    allow_many_files();
    std::vector<pid_t> ids(omp_get_max_threads());
#pragma omp parallel
    ids[omp_get_thread_num()] = gettid();
    std::erase(ids, 0);
    team_size_ = ids.size();
    for (const pid_t id : thread_ids()) {
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
    // Some machines count cycles but cannot interrupt on them.
    for (const bool has_cycles : {true, false}) {
      try {
        threads_.clear();
        for (const pid_t id : ids) threads_.emplace_back(id, period_s, has_cycles);
        return;
      } catch (const InputError&) {
        if (!has_cycles) throw;
      }
    }
  }

  // The clocks are read nearest to the timed region.
  void start() override {
    for (SampledThread& thread : threads_) {
      thread.scheduled = scheduling_of(thread.id);
      thread.clock.start();
      if (thread.cycles) thread.cycles->start();
    }
    Doing::keep_marks();
    for (SampledThread& thread : threads_) thread.first = clocks_of(thread.id);
    process_cpu_ns_ -= clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  }

  void stop() override {
    for (SampledThread& thread : threads_) thread.last = clocks_of(thread.id);
    process_cpu_ns_ += clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (SampledThread& thread : threads_) {
      thread.clock.stop();
      if (thread.cycles) thread.cycles->stop();
    }
    std::map<pid_t, std::vector<Mark>> marks = Doing::take_marks();
    for (SampledThread& thread : threads_) add_pass(thread, marks[thread.id]);
  }

  bool needs_more(const Counted& so_far) const override { return so_far.seconds < wanted_s; }

  void store(const Counted& counted, Record& record) const override {
    if (ranks::gather(counted.seconds)[0] < least_s) throw InputError(too_short);
    if (ranks::sum(std::ranges::any_of(threads_, has_gaps) ? 1 : 0) > 0)
      throw InputError("Linux dropped samples; raise `sysctl kernel.perf_event_max_sample_rate`");
    std::vector<std::vector<ThreadPass>> involved;
    double seen_cpu_s = 0;
    for (std::size_t n = 0; n < threads_.size(); ++n) {
      double cpu_s = 0;
      for (const ThreadPass& pass : threads_[n].passes) cpu_s += pass.cpu_s;
      // Libraries keep threads that sleep throughout.
      if (n < team_size_ || cpu_s > 0.05 * counted.seconds) involved.push_back(threads_[n].passes);
      seen_cpu_s += cpu_s;
    }
    if (ranks::sum(seen_cpu_s < 0.8e-9 * process_cpu_ns_ ? 1 : 0) > 0)
      throw InputError("the variant starts threads during a pass, and those cannot be sampled");
    store_thread_times(involved, period_s_, record);
    store_addresses(counted, record);
  }

 private:
  static bool has_gaps(const SampledThread& thread) {
    return thread.clock.has_gaps() || (thread.cycles && thread.cycles->has_gaps());
  }

  const Place& cached_place(std::uint64_t address) {
    const auto [place, is_new] = places_.try_emplace(address);
    if (is_new) place->second = place_of(address);
    return place->second;
  }

  // Those between the readings of the thread's clocks, which are also added to `counts`.
  std::vector<CodeSample> take(SampleStream& stream, const SampledThread& thread,
                               SampleCounts& counts) {
    std::vector<CodeSample> samples = stream.take();
    std::erase_if(samples, [&](const CodeSample& sample) {
      return sample.time_ns < thread.first.wall_ns || sample.time_ns > thread.last.wall_ns;
    });
    for (const CodeSample& sample : samples) {
      const Place& place = cached_place(sample.address);
      ++counts[place.file][place.address];
    }
    return samples;
  }

  void add_pass(SampledThread& thread, const std::vector<Mark>& marks) {
    const Scheduling scheduled = scheduling_of(thread.id);
    ThreadPass pass{.wall_s = 1e-9 * (thread.last.wall_ns - thread.first.wall_ns),
                    .cpu_s = std::max(0.0, 1e-9 * (thread.last.cpu_ns - thread.first.cpu_ns)),
                    .runnable_s = 1e-9 * (scheduled.runnable_ns - thread.scheduled.runnable_ns),
                    .has_slept = scheduled.sleeps > thread.scheduled.sleeps};
    for (const Mark& mark : marks) {
      pass.marked_s[static_cast<int>(mark.activity)] += 1e-9 * (mark.end_ns - mark.begin_ns);
      pass.marked_cpu_s += 1e-9 * mark.cpu_ns;
    }
    for (const CodeSample& sample : take(thread.clock, thread, by_clock_)) {
      const auto mark = std::ranges::lower_bound(marks, sample.time_ns, {}, &Mark::end_ns);
      if (mark == marks.end() || mark->begin_ns > sample.time_ns)
        ++pass.samples[static_cast<int>(cached_place(sample.address).activity)];
    }
    if (thread.cycles) take(*thread.cycles, thread, by_cycles_);
    thread.passes.push_back(pass);
  }

  void store_addresses(const Counted& counted, Record& record) const {
    double total = 0;
    for (const auto& [file, addresses] : by_cycles_.empty() ? by_clock_ : by_cycles_) {
      for (const auto& [address, samples] : addresses) {
        Settings& row = record.tables[unnamed_table].rows.emplace_back();
        row.set("file", file);
        row.set("address", static_cast<std::int64_t>(address));
        row.set("samples", samples);
        total += samples;
      }
    }
    offer({"samples", total, "samples"}, record);
    offer({"sampled_seconds", counted.seconds / counted.passes, "s"}, record);
    Settings setup;
    setup.set("event", std::string(by_cycles_.empty() ? "cpu-clock" : "cycles"));
    setup.set("period_seconds", period_s_);
    setup.set("passes", std::int64_t{counted.passes});
    record.tables["sampling_setup"] = {{setup}};
    if (total == 0) store_no_hot_spots("sampling: no sample fell outside Linux itself", record);
  }

  double period_s_;
  std::size_t team_size_ = 0;
  std::deque<SampledThread> threads_;  // OpenMP's team comes first.
  std::int64_t process_cpu_ns_ = 0;
  std::unordered_map<std::uint64_t, Place> places_;
  SampleCounts by_clock_;
  SampleCounts by_cycles_;
};

// Collective. All ranks throw InputError, or none does.
void sample(const CountedPass& pass, Record& record) {
  if (record.device) throw InputError("it does not see the GPU");
  const double pass_s = ranks::gather(median(record.seconds))[0];
  if (pass_s < least_sampled_pass_s) throw InputError(too_short);
  std::optional<Sampler> sampler;
  std::string failure = "another rank could not be sampled";
  try {
    sampler.emplace(std::max(least_period_s, pass_s / SampleStream::expected_samples));
  } catch (const InputError& error) {
    failure = error.what();
  }
  if (ranks::sum(sampler ? 0 : 1) > 0 || !sampler) throw InputError(failure);
  // After a wrong pass in an earlier source, none runs.
  const Counted counted = run_metered({&*sampler}, pass, 1);
  if (counted.passes > 0) sampler->store(counted, record);
}

void count(const CountedPass& pass, Record& record) {
  // What a variant throws is not for this source to explain away.
  bool is_in_pass = false;
  const auto watched = [&](const auto& before, const auto& after) {
    is_in_pass = true;
    const double seconds = pass(before, after);
    is_in_pass = false;
    return seconds;
  };
  try {
    sample(watched, record);
  } catch (const InputError& error) {
    if (is_in_pass) throw;
    const std::string reason = fmt::format("sampling: {}", error.what());
    store_no_thread_times(reason, record);
    store_no_hot_spots(reason, record);
    record.tables["sampling_setup"] = {.reason = reason};
    offer({"samples", std::nullopt, "samples", Origin::measured, reason}, record);
    offer({"sampled_seconds", std::nullopt, "s", Origin::measured, reason}, record);
  }
}

void name_addresses(const TimedPoint& /*point*/, Record& record) {
  const auto unnamed = record.tables.extract(unnamed_table);
  if (!unnamed) return;
  SampleCounts counts;
  for (const Settings& row : unnamed.mapped().rows)
    counts[row.text("file")][row.integer("address")] = row.integer("samples");
  try {
    store_hot_spots(counts, record);
  } catch (const InputError& error) {
    store_no_hot_spots(fmt::format("sampling needs binutils: {}", error.what()), record);
  }
}

std::optional<std::string> why_no_sampling() {
  try {
    const SampleStream trial(Event::cpu_clock, 0, least_period_s);
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

const bool has_sampling = add_counter_source([] {
  return CounterSource{.name = "sampling",
                       .summary = "The hottest code, and each thread's work and waiting",
                       .why_unavailable = why_no_sampling,
                       .count = count,
                       .supervise = name_addresses};
});

}  // namespace
}  // namespace fringe
