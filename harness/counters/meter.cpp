#include "harness/counters/meter.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "mpi/ranks.hpp"
#include "support/files.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

constexpr double longest_extension_s = 1;

}  // namespace

Counted run_metered(const std::vector<Meter*>& meters, const CountedPass& pass, int passes) {
  Counted counted;
  Stopwatch region;
  const auto before = [&] {
    for (Meter* meter : meters) meter->start();
    region.lap();
  };
  const auto after = [&] {
    counted.seconds += region.seconds();
    ++counted.passes;
    for (std::size_t n = meters.size(); n-- > 0;) meters[n]->stop();
  };
  for (int n = 0; n < passes; ++n) pass(before, after);
  const Stopwatch extension;
  const auto needs_more = [&](const Meter* meter) {
    return extension.seconds() < longest_extension_s && meter->needs_more(counted);
  };
  // After a wrong pass no more are run, so the count falls behind.
  for (int asked = passes; counted.passes == asked; ++asked) {
    if (ranks::sum(std::ranges::any_of(meters, needs_more) ? 1 : 0) == 0) break;
    pass(before, after);
  }
  return counted;
}

void count_sources(const std::vector<std::string>& sources, const CountedPass& pass,
                   Record& record) {
  std::vector<std::unique_ptr<Meter>> owned;
  std::vector<Meter*> meters;
  for (const std::string& name : sources) {
    if (const auto& open = counter_source(name).meter)
      meters.push_back(owned.emplace_back(open()).get());
  }
  if (!meters.empty()) {
    const Counted counted = run_metered(meters, pass, record.passes_per_repetition.value_or(1));
    offer({"counted_seconds", counted.seconds / counted.passes, "s"}, record);
    for (const Meter* meter : meters) meter->store(counted, record);
  }
  // The sources below need the processor's counters for themselves.
  owned.clear();
  for (const std::string& name : sources) {
    if (const auto& count = counter_source(name).count) count(pass, record);
  }
}

Counter per_pass(Counter own_total, int passes) {
  const double value = ranks::sum(own_total.value.value_or(NAN)) / passes;
  if (std::isfinite(value)) {
    own_total.value = value;
  } else if (own_total.value) {
    own_total.value.reset();
    own_total.reason = "another rank could not count it";
  }
  return own_total;
}

void offer(const Counter& counter, Record& record) {
  const auto [place, is_new] = record.counters.try_emplace(counter.name, counter);
  Counter& stored = place->second;
  const bool is_better =
      counter.value && counter.origin == Origin::measured && stored.origin == Origin::simulated;
  if (is_new || (stored.value && !is_better)) return;
  if (counter.value) {
    stored = counter;
  } else if (stored.reason != counter.reason) {
    stored.reason += ". " + counter.reason;
  }
}

void offer_with_bytes(const Counter& misses, Record& record) {
  offer(misses, record);
  Counter bytes{misses.name.substr(0, misses.name.rfind('_')) + "_miss_bytes", std::nullopt, "B",
                misses.origin, misses.reason};
  if (const std::optional<double> line = line_bytes(); misses.value && line) {
    bytes.value = *misses.value * *line;
  } else if (misses.value) {
    bytes.reason = "the system does not give the size of a cache line";
  }
  offer(bytes, record);
}

std::optional<double> line_bytes() {
  double bytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size") >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::vector<pid_t> thread_ids() {
  std::vector<pid_t> ids;
  for (const fs::directory_entry& task : fs::directory_iterator("/proc/self/task"))
    ids.push_back(std::stoi(task.path().filename()));
  return ids;
}

}  // namespace fringe
