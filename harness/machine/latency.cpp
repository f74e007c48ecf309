// Follows a random chain through working sets of growing size. Where the time of a step leaves a
// level's own, that level is full, whatever size the system reports.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/buffer.hpp"
#include "harness/machine/ceilings.hpp"
#include "support/memory.hpp"
#include "support/random.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

constexpr double least_chain_bytes = 8 << 10;
constexpr double least_memory_bytes = 128 << 20;
constexpr std::size_t timed_steps = 20'000;
constexpr std::size_t most_warming_steps = 1 << 20;

// One cycle through its lines, which grows by taking each new line in at a random place.
class Chain {
 public:
  explicit Chain(double most_bytes) : lines_(static_cast<std::size_t>(most_bytes) / sizeof(Line)) {
    lines_[0].next = lines_.data();
  }

  double step_seconds(double bytes) {
    for (const auto wanted = static_cast<std::size_t>(bytes) / sizeof(Line); count_ < wanted;
         ++count_)
      lines_[count_].next = std::exchange(lines_[random_.below(count_)].next, &lines_[count_]);
    if (count_ <= most_warming_steps) follow(count_);
    double best_s = HUGE_VAL;
    for (int trial = 0; trial < 3; ++trial)
      best_s = std::min(best_s, seconds_of([&] { follow(timed_steps); }));
    return best_s / timed_steps;
  }

 private:
  struct alignas(64) Line {
    const Line* next;
  };

  void follow(std::size_t steps) {
    const Line* line = at_ != nullptr ? at_ : lines_.data();
    for (std::size_t step = 0; step < steps; ++step) line = line->next;
    at_ = line;
  }

  Buffer<Line> lines_;
  std::size_t count_ = 1;
  const Line* volatile at_ = nullptr;
  Random random_{1};
};

}  // namespace

std::vector<LevelLatency> levels_in(const std::vector<ChainStep>& steps,
                                    const std::vector<CacheLevel>& caches) {
  const auto seconds_at = [&](double bytes) {
    return std::ranges::min(
               steps, {},
               [&](const ChainStep& step) { return std::abs(std::log(step.bytes / bytes)); })
        .seconds;
  };
  std::vector<LevelLatency> levels;
  double below = 0;
  for (const CacheLevel& cache : caches) {
    const auto bytes = static_cast<double>(cache.bytes);
    levels.push_back({fmt::format("L{}", cache.level),
                      seconds_at(below == 0 ? bytes / 2 : std::min(3 * below, below + bytes / 2))});
    below += bytes;
  }
  levels.push_back({"memory", steps.back().seconds});
  for (std::size_t n = 0; n < caches.size(); ++n) {
    // Up to here, at least half of the loads hit.
    const double limit_s = (levels[n].seconds + levels[n + 1].seconds) / 2;
    for (const ChainStep& step : steps) {
      if (step.seconds <= limit_s && step.bytes <= static_cast<double>(caches[n].bytes))
        levels[n].usable_bytes = step.bytes;
    }
  }
  return levels;
}

void measure_latency(const Topology& topology, Ceilings& ceilings) {
  const std::vector<int> cpus = topology.place(1, "compact");
  topology.start_team(cpus, "first-touch");
  const std::vector<CacheLevel> caches = topology.caches(cpus);
  const double last = caches.empty() ? 0 : static_cast<double>(caches.back().bytes);
  const double memory_bytes = std::max(4 * last, least_memory_bytes);
  if (memory_bytes > available_bytes() / 2) return;
  Chain chain(memory_bytes);
  std::vector<ChainStep> steps;
  // 2, 3, 4, 6, 8 and so on, as the sizes of caches are.
  for (int n = 0; least_chain_bytes * std::exp2(n) <= last; ++n) {
    for (const double factor : {1.0, 1.5}) {
      const double bytes = factor * least_chain_bytes * std::exp2(n);
      if (bytes <= last) steps.push_back({bytes, chain.step_seconds(bytes)});
    }
  }
  steps.push_back({memory_bytes, chain.step_seconds(memory_bytes)});
  ceilings.latency = levels_in(steps, caches);
}

}  // namespace fringe
