#include "dataflow/measured.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fringe::dataflow {
namespace {

// Most of the suggested settings first, then the size that is nearest to a firing's, then the
// fastest.
const Measurement* best_for(const CostRule& rule, const std::string& variant,
                            const std::vector<Measurement>& measurements) {
  const Measurement* best = nullptr;
  std::tuple<std::ptrdiff_t, double, double> least;
  for (const Measurement& each : measurements) {
    const auto is_set = [&](const std::string& setting) { return each.settings.contains(setting); };
    if (each.kernel != rule.kernel || each.variant != variant ||
        (each.threads != 1 && !rule.on_gpu) || !std::ranges::all_of(rule.required, is_set) ||
        !(rule.counter.empty() || each.counters.contains(rule.counter)))
      continue;
    const std::tuple distance{-std::ranges::count_if(rule.suggested, is_set),
                              std::abs(std::log(each.items / rule.items)), each.seconds};
    if (best != nullptr && distance >= least) continue;
    best = &each;
    least = distance;
  }
  return best;
}

std::string command_for(const CostRule& rule, const std::string& variant) {
  std::string command = fmt::format("fringebench run {} --variant {}", rule.kernel, variant);
  for (const auto* settings : {&rule.required, &rule.suggested}) {
    for (const std::string& setting : *settings) command += " --set " + setting;
  }
  return command + " --out DIR";
}

// The latency is a part of the measured rate.
std::optional<Link> link_of(const Measurement& measurement) {
  const auto both_ways = [&](const char* up, const char* down) {
    const auto& counters = measurement.counters;
    return counters.contains(up) && counters.contains(down) ? counters.at(up) + counters.at(down)
                                                            : 0;
  };
  const double bytes = both_ways("uploaded_bytes", "downloaded_bytes");
  const double seconds = both_ways("upload_seconds", "download_seconds");
  if (bytes <= 0 || seconds <= 0) return std::nullopt;
  return Link{0, bytes / seconds};
}

}  // namespace

std::vector<std::string> add_measured_costs(const std::vector<CostRule>& rules,
                                            const std::vector<Measurement>& measurements,
                                            const Registry& registry, const std::string& folders,
                                            Machine& machine) {
  std::vector<std::string> warnings;
  for (const CostRule& rule : rules) {
    Values& times = rule.on_gpu ? machine.gpu_ns : machine.cpu_ns;
    if (times.contains(rule.actor) || (rule.on_gpu && machine.gpus == 0)) continue;
    if (rule.kernel.empty()) {
      times[rule.actor] = 0;
      machine.sources.push_back({rule.actor, false, 0, "no work"});
      continue;
    }
    const std::string variant = rule.variant == "default"
                                    ? registry.kernel(rule.kernel).info().default_variant
                                    : rule.variant;
    const Measurement* const found = best_for(rule, variant, measurements);
    if (found == nullptr) {
      if (times.contains("*")) continue;
      const std::string missing =
          fmt::format("{}: no record gives a time for '{}' on a {}; add that of `{}`", folders,
                      rule.actor, rule.on_gpu ? "GPU" : "core", command_for(rule, variant));
      if (!rule.on_gpu) throw InputError(missing);
      warnings.push_back(missing);
      continue;
    }
    const double seconds = rule.counter.empty() ? found->seconds : found->counters.at(rule.counter);
    const double time_ns = 1e9 * seconds * rule.items / found->items;
    if (!(time_ns >= 0 && time_ns < 0x1p53)) {
      throw InputError(fmt::format("{}: gives '{}' a time of {} ns; measure it again", found->place,
                                   rule.actor, time_ns));
    }
    times[rule.actor] = std::llround(time_ns);
    machine.sources.push_back({rule.actor, rule.on_gpu, times[rule.actor], found->place});
    if (rule.on_gpu && !machine.host_link) machine.host_link = link_of(*found);
  }
  if (machine.gpus > 0 && machine.gpu_ns.empty() && !warnings.empty())
    throw InputError(warnings[0] + ", or use --gpus 0");
  if (machine.path.empty()) machine.path = folders;
  return warnings;
}

}  // namespace fringe::dataflow
