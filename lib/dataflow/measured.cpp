#include "dataflow/measured.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/records/record_file.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

// A record with a time.
struct Source : Record {
  fs::path folder;

  std::optional<double> counted(const std::string& name) const {
    return counters.contains(name) ? counters.at(name).value : std::nullopt;
  }
  bool is_set(const std::string& setting) const {
    return std::ranges::any_of(params.values(), [&](const auto& entry) {
      return entry.first + '=' + to_text(entry.second) == setting;
    });
  }
};

// Of a result folder, or of those in it.
std::set<fs::path> record_files(const std::string& folder) {
  const fs::path name = "records.jsonl";
  if (fs::exists(folder / name)) return {folder / name};
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& inner : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(inner.path() / name, ignored)) files.insert(inner.path() / name);
  }
  if (!files.empty()) return files;
  throw InputError(folder + ": holds no records.jsonl; give a result folder, or a folder of them");
}

std::vector<Source> sources_in(const std::vector<std::string>& folders) {
  std::vector<Source> sources;
  for (const std::string& folder : folders) {
    for (const fs::path& file : record_files(folder)) {
      for (const Record& record : RecordFile(file).read()) {
        if (record.status == "ok" && !record.seconds.empty() && record.items > 0U)
          sources.push_back({record, file.parent_path()});
      }
    }
  }
  return sources;
}

// Most of the suggested settings first, then the size that is nearest to a firing's, then the
// fastest.
const Source* best_for(const CostRule& rule, const std::string& variant,
                       const std::vector<Source>& sources) {
  const Source* best = nullptr;
  std::tuple<std::ptrdiff_t, double, double> least;
  for (const Source& each : sources) {
    const auto is_set = [&](const std::string& setting) { return each.is_set(setting); };
    if (each.kernel != rule.kernel || each.variant != variant ||
        (each.threads_used != 1 && !rule.on_gpu) || !std::ranges::all_of(rule.required, is_set) ||
        !(rule.counter.empty() || each.counted(rule.counter)))
      continue;
    const std::tuple distance{-std::ranges::count_if(rule.suggested, is_set),
                              std::abs(std::log(each.items.value() / rule.items)),
                              median(each.seconds)};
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
std::optional<Link> link_of(const Source& source) {
  const auto both_ways = [&](const char* up, const char* down) {
    const std::optional<double> there = source.counted(up), back = source.counted(down);
    return there && back ? *there + *back : 0;
  };
  const double bytes = both_ways("uploaded_bytes", "downloaded_bytes");
  const double seconds = both_ways("upload_seconds", "download_seconds");
  if (bytes <= 0 || seconds <= 0) return std::nullopt;
  return Link{0, bytes / seconds};
}

}  // namespace

std::vector<std::string> add_measured_costs(const std::vector<CostRule>& rules,
                                            const std::vector<std::string>& folders,
                                            const Registry& registry, Machine& machine) {
  const std::vector<Source> sources = sources_in(folders);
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
    const Source* const found = best_for(rule, variant, sources);
    if (found == nullptr) {
      if (times.contains("*")) continue;
      const std::string missing = fmt::format(
          "{}: no record gives a time for '{}' on a {}; add that of `{}`", join(folders),
          rule.actor, rule.on_gpu ? "GPU" : "core", command_for(rule, variant));
      if (!rule.on_gpu) throw InputError(missing);
      warnings.push_back(missing);
      continue;
    }
    const std::string place = fmt::format("{} (point {})", found->folder.string(), found->point);
    const double seconds = found->counted(rule.counter).value_or(median(found->seconds));
    const double time_ns = 1e9 * seconds * rule.items / found->items.value();
    if (!(time_ns >= 0 && time_ns < 0x1p53)) {
      throw InputError(fmt::format("{}: gives '{}' a time of {} ns; measure it again", place,
                                   rule.actor, time_ns));
    }
    times[rule.actor] = std::llround(time_ns);
    machine.sources.push_back({rule.actor, rule.on_gpu, times[rule.actor], place});
    if (rule.on_gpu && !machine.host_link) machine.host_link = link_of(*found);
  }
  if (machine.gpus > 0 && machine.gpu_ns.empty() && !warnings.empty())
    throw InputError(warnings[0] + ", or use --gpus 0");
  if (machine.path.empty()) machine.path = join(folders);
  return warnings;
}

}  // namespace fringe::dataflow
