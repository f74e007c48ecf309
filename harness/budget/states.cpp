#include "harness/budget/states.hpp"

#include <algorithm>
#include <unordered_map>

#include "harness/counters/hot_spots.hpp"
#include "harness/counters/thread_times.hpp"

namespace fringe::budget {
namespace {

// The first are those of Activity.
enum State : std::size_t {
  work,
  lock = static_cast<std::size_t>(Activity::lock),
  atomics = activity_count,
  faults,
  calls,
  asleep,
  state_count
};
constexpr std::array<const char*, state_count> state_columns{
    "work_seconds", "reduction_seconds", "barrier_seconds", "lock_seconds", "queue_seconds",
    "mpi_seconds",  "atomic_seconds",    "fault_seconds",   "call_seconds", "asleep_seconds"};

class States {
 public:
  State of(const Sample& sample, const Sites& sites) {
    if (sample.mark != Activity::work) return static_cast<State>(sample.mark);
    const std::uint64_t address = sample.next_instruction;
    if (const auto activity = library_at(address); activity != Activity::work)
      return static_cast<State>(activity);
    if (sample.is_in_call()) return is_futex(address) ? lock : calls;
    if (sample.repeats && !decode(address).is_string) return faults;
    const Site* const before = site_before(sites, address);
    if (before == nullptr) return work;
    if (before->instruction->is_pause) return lock;
    return before->instruction->is_atomic ? atomics : work;
  }

 private:
  Activity library_at(std::uint64_t address) {
    const auto [known, is_new] = activities_.try_emplace(address, Activity::work);
    if (is_new) {
      const CodeAddress place = in_its_file(address);
      known->second =
          activity_in(std::filesystem::path(place.file).filename().string(), place.symbol);
    }
    return known->second;
  }

  // The C library exports no name for its waits on a futex.
  static bool is_futex(std::uint64_t address) {
    const std::string symbol = in_its_file(address).symbol;
    return symbol.empty() || symbol == "syscall";
  }

  std::unordered_map<std::uint64_t, Activity> activities_;
};

}  // namespace

Json divide_time(const Samples& samples, double pass_s, Sites& sites) {
  States states;
  Json rows = Json::array();
  for (const std::vector<Sample>& own : samples) {
    // Outside Linux, missed steps are those in which another job had the core.
    const auto steps_of = [](const Sample& sample) {
      return sample.is_in_call() || sample.repeats ? sample.steps : 1;
    };
    double steps = 0;
    for (const Sample& sample : own) steps += steps_of(sample);
    std::array<double, state_count> seconds{};
    for (const Sample& sample : own) {
      const State state = states.of(sample, sites);
      const double share_s = pass_s * steps_of(sample) / steps;
      const double awake = state == calls ? std::min(1.0, sample.cpu_steps / sample.steps) : 1;
      seconds.at(state) += awake * share_s;
      seconds[asleep] += (1 - awake) * share_s;
      const auto site = sites.find(sample.next_instruction);
      if (site == sites.end()) continue;
      if (state == work) site->second.sampled_s += share_s;
      if (sample.mark != Activity::work) site->second.marked_s += share_s;
    }
    Json& row = rows.emplace_back(Json{{"samples", own.size()}});
    for (std::size_t n = 0; n < state_count; ++n) row[state_columns.at(n)] = seconds.at(n);
  }
  return rows;
}

}  // namespace fringe::budget
