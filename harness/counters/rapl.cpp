#include "harness/counters/rapl.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>

#include "fringe/error.hpp"
#include "harness/counters/power.hpp"
#include "mpi/ranks.hpp"
#include "support/files.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

// The counts advance about once a millisecond.
constexpr double least_pass_s = 0.005;
constexpr double least_total_s = 0.1;

// The functions below throw InputError with the reason why there is no reading.
std::string line_in(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  const ssize_t size = file.get() < 0 ? -1 : read(file.get(), text.data(), text.size());
  if (size >= 0) return std::string(trim(std::string_view(text.data(), size)));
  const int error = errno;
  throw InputError(fmt::format("cannot read {}: {}{}", path.string(), std::strerror(error),
                               error == EACCES || error == EPERM
                                   ? "; root can allow it with chmod a+r on each zone's file"
                                   : ""));
}

double number_in(const fs::path& path) {
  const std::optional<double> number = parse_number(line_in(path));
  if (!number || *number < 0) throw InputError(path.string() + " holds no count");
  return *number;
}

struct Zone {
  fs::path folder;
  bool is_package = false;
  double range_uj = 0;
  double last_uj = 0;
  double total_uj = 0;

  // The energy since the last call.
  double advance_uj() {
    const double now_uj = number_in(folder / "energy_uj");
    if (now_uj > range_uj) throw InputError(folder.string() + " counts beyond its own range");
    const double step_uj = now_uj - std::exchange(last_uj, now_uj);
    return step_uj < 0 ? step_uj + range_uj : step_uj;
  }
};

// Packages and DRAM. `core` and `uncore` lie inside a package, `psys` holds everything, and the
// folders intel-rapl-mmio:* repeat the packages. AMD's zones have Intel's names.
std::vector<Zone> zones_in(const fs::path& powercap) {
  std::vector<Zone> zones;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(powercap, absent)) {
    const fs::path& folder = entry.path();
    if (!folder.filename().string().starts_with("intel-rapl:")) continue;
    const std::string name = line_in(folder / "name");
    if (!name.starts_with("package") && name != "dram") continue;
    zones.push_back({folder, name != "dram", number_in(folder / "max_energy_range_uj")});
    zones.back().advance_uj();
  }
  if (std::ranges::none_of(zones, &Zone::is_package)) {
    throw InputError(powercap.string() +
                     " has no RAPL package; it takes an Intel or AMD processor, outside a virtual "
                     "machine, and `modprobe intel_rapl_msr`");
  }
  return zones;
}

class RaplMeter final : public Meter {
 public:
  RaplMeter(const fs::path& powercap, std::chrono::milliseconds poll)
      : reports_for_host_(ranks::place_on_host().index == 0) {
    guarded([&] { zones_ = zones_in(powercap); });
    if (!failure_.empty()) return;
    poller_ = std::jthread([this, poll](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (!wake_.wait_for(lock, stop, poll, [&] { return stop.stop_requested(); })) {
        if (is_counting_) advance();
      }
    });
  }

  void start() override { switch_to(true); }
  void stop() override { switch_to(false); }

  bool needs_more(const Counted& so_far) const override {
    const std::lock_guard lock(mutex_);
    return failure_.empty() && so_far.seconds < least_total_s &&
           so_far.seconds >= least_pass_s * so_far.passes;
  }

  void store(const Counted& counted, Record& record) const override {
    const Counter package = energy_of("package_energy", true, counted);
    const Counter dram = energy_of("dram_energy", false, counted);
    Counter energy = package;
    energy.name = "energy";
    if (energy.value) *energy.value += dram.value.value_or(0);
    for (const Counter& counter : {package, dram, energy, power_limit()}) offer(counter, record);

    const auto derive = [&](const char* name, const char* unit, double value, const char* unless) {
      Counter counter{name, std::nullopt, unit, Origin::measured, energy.reason};
      if (energy.value && unless != nullptr) counter.reason = unless;
      if (counter.reason.empty()) counter.value = value;
      offer(counter, record);
    };
    const double energy_j = energy.value.value_or(1);
    const auto items = static_cast<double>(record.items.value_or(0));
    const char* on_gpu = record.device ? "RAPL does not see the GPU" : nullptr;
    derive("power", "W", energy_j * counted.passes / counted.seconds, nullptr);
    derive("energy_per_item", "J", energy_j / std::max(items, 1.0),
           items == 0 ? "the pass has no items" : on_gpu);
    derive("flops_per_joule", "flop/J", record.executed_flops.value_or(0) / energy_j, on_gpu);
  }

 private:
  template <class Action>
  void guarded(const Action& action) {
    try {
      if (failure_.empty()) action();
    } catch (const InputError& error) {
      failure_ = error.what();
    }
  }

  void advance() {
    guarded([&] {
      for (Zone& zone : zones_) {
        const double step_uj = zone.advance_uj();
        if (is_counting_) zone.total_uj += step_uj;
      }
    });
  }

  void switch_to(bool counting) {
    const std::lock_guard lock(mutex_);
    advance();
    is_counting_ = counting;
  }

  // Collective. Ranks on one host read the same zones, so the first alone adds them.
  Counter energy_of(const char* name, bool of_packages, const Counted& counted) const {
    Counter energy{name, std::nullopt, "J", Origin::measured, failure_};
    double total_uj = 0;
    int count = 0;
    for (const Zone& zone : zones_) {
      if (zone.is_package != of_packages) continue;
      ++count;
      total_uj += zone.total_uj;
      if (zone.total_uj == 0) energy.reason = zone.folder.string() + " did not advance";
    }
    if (!failure_.empty()) {
      energy.reason = failure_;
    } else if (count == 0) {
      energy.reason = "the processor has no RAPL zone for DRAM, so `energy` is the packages' alone";
    } else if (counted.seconds < std::max(least_total_s, least_pass_s * counted.passes)) {
      energy.reason = "RAPL needs passes of 5 ms, and 0.1 s in all; enlarge the problem";
    }
    if (energy.reason.empty()) energy.value = reports_for_host_ ? total_uj / 1e6 : 0;
    return per_pass(energy, counted.passes);
  }

  // Collective. The first constraint is the long-term one.
  Counter power_limit() const {
    Counter limit{"package_power_limit", std::nullopt, "W", Origin::measured, failure_};
    double total_uw = 0;
    try {
      for (const Zone& zone : zones_) {
        if (!zone.is_package) continue;
        const double limit_uw = number_in(zone.folder / "constraint_0_power_limit_uw");
        if (limit_uw == 0) limit.reason = zone.folder.string() + " has no limit";
        total_uw += limit_uw;
      }
    } catch (const InputError& error) {
      limit.reason = error.what();
    }
    if (limit.reason.empty()) limit.value = reports_for_host_ ? total_uw / 1e6 : 0;
    return per_pass(limit, 1);
  }

  bool reports_for_host_;
  std::vector<Zone> zones_;
  std::string failure_;
  bool is_counting_ = false;  // The poller touches the zones only while this is set.
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread poller_;  // Last, so that it ends first.
};

fs::path host_powercap() {
  const char* chosen = std::getenv("FRINGE_POWERCAP");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/sys/class/powercap";
}

void add_comparisons(const CountedPass& /*pass*/, Record& record) {
  const auto rest = [] {
    return seconds_of([] { std::this_thread::sleep_for(std::chrono::milliseconds(150)); });
  };
  const char* tdp = std::getenv("FRINGE_TDP_WATTS");
  compare_power(*rapl_meter(host_powercap()), rest, tdp != nullptr && *tdp != '\0' ? tdp : nullptr,
                record);
}

const bool has_rapl = add_counter_source([] {
  return CounterSource{.name = "rapl",
                       .summary = "Energy of the processors and their memory",
                       .why_unavailable = [] { return why_no_rapl(host_powercap()); },
                       .meter = [] { return rapl_meter(host_powercap()); },
                       .count = add_comparisons};
});

}  // namespace

std::optional<std::string> why_no_rapl(const fs::path& powercap) {
  try {
    zones_in(powercap);
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

std::unique_ptr<Meter> rapl_meter(const fs::path& powercap, std::chrono::milliseconds poll) {
  return std::make_unique<RaplMeter>(powercap, poll);
}

}  // namespace fringe
