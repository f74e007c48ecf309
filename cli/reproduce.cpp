#include <fmt/format.h>

#include <algorithm>

#include "cli/measuring.hpp"
#include "fringe/error.hpp"
#include "harness/machine/machine.hpp"
#include "harness/progress.hpp"
#include "harness/record_file.hpp"
#include "harness/supervisor.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using Facts = std::map<std::string, std::string>;

Facts facts_of(const Machine& machine) {
  const Hardware& hardware = machine.hardware;
  const Build& build = machine.build;
  Facts facts{{"cpu", hardware.cpu},
              {"architecture", hardware.architecture},
              {"system", hardware.system},
              {"packages", std::to_string(hardware.packages)},
              {"NUMA nodes", std::to_string(hardware.numa_nodes)},
              {"cores", std::to_string(hardware.cores)},
              {"hardware threads", std::to_string(hardware.hardware_threads)},
              {"cpuset", hardware.cpuset},
              {"memory", with_prefix(static_cast<double>(hardware.memory_bytes), "B")},
              {"instruction sets", join(hardware.isas)},
              {"governor", hardware.governor.value.value_or("unknown")},
              {"huge pages", hardware.huge_pages.value.value_or("unknown")},
              {"hardware counters", machine.hardware_counters.value.value_or("none")},
              {"version", build.version},
              {"compiler", build.compiler},
              {"flags", build.flags},
              {"commit", build.commit.value.value_or("unknown")},
              {"uncommitted changes", build.diff.empty() ? "none" : checksum_of_text(build.diff)},
              {"program", build.checksum}};
  for (const CacheLevel& cache : hardware.caches)
    facts[fmt::format("L{} cache", cache.level)] =
        fmt::format("{} x {} B", cache.instances, cache.bytes);
  for (const auto& [name, version] : build.libraries) facts["library " + name] = version;
  for (const Plugin& plugin : machine.plugins)
    facts["plug-in " + fs::path(plugin.path).filename().string()] = plugin.checksum;
  return facts;
}

void print_differences(const Machine& stored, const Machine& present, bool with_gpu) {
  Facts then = facts_of(stored);
  Facts now = facts_of(present);
  if (with_gpu) {
    then["GPU"] = stored.gpu.name.value_or("none");
    now["GPU"] = present.gpu.name.value_or("none");
  }
  for (const auto& [name, value] : now) then.try_emplace(name, "none");
  std::vector<std::vector<std::string>> rows{{"differs", "then", "now"}};
  for (const auto& [name, value] : then) {
    const std::string& other = now.try_emplace(name, "none").first->second;
    if (value != other) rows.push_back({name, value, other});
  }
  fmt::print("{}", rows.size() > 1
                       ? format_table(rows, "lll")
                       : "This machine and build are described as the original's were\n");
}

void print_statuses(const std::vector<Record>& originals, const std::vector<Record>& records) {
  std::map<std::string, std::string> then;
  for (const Record& record : originals) then[record.point] = record.status;
  std::size_t same = 0;
  for (const Record& record : records) {
    const std::string& status = then.try_emplace(record.point, "not measured").first->second;
    if (status == record.status) {
      ++same;
    } else {
      fmt::print("Was {}, is {}: {} {}\n", status, record.status, record.variant,
                 to_text(record.params));
    }
  }
  fmt::print("{} of the {} points have their original status; `compare` judges their times\n", same,
             records.size());
}

// A folder names its plug-ins, but only the user may have code loaded.
Sweep resolved_here(const Sweep& sweep, const Machine& stored, const Context& context) {
  try {
    return resolved(sweep, context.registry, Topology::of_host());
  } catch (const InputError& error) {
    if (stored.plugins.size() <= context.plugins.size()) throw;
    std::vector<std::string> paths;
    for (const Plugin& plugin : stored.plugins) paths.push_back(plugin.path);
    throw InputError(fmt::format("{}; it was measured with plug-ins, so give --plugin for {}",
                                 error.what(), join(paths)));
  }
}

int reproduce(const fs::path& folder, Measuring measuring, const Context& context) {
  const fs::path file = folder / "sweep.toml";
  Sweep sweep = read_sweep(file);
  measuring.original = read_resolution(file);
  if (measuring.original.identity.empty())
    throw InputError(file.string() +
                     ": has no [resolved], so it is not from a result folder; give it to `sweep`");
  const Machine stored = read_machine(folder / "machine.json");
  const std::vector<Record> originals = RecordFile(folder / "records.jsonl").read();
  if (std::error_code ignored; fs::equivalent(folder, measuring.out, ignored))
    throw InputError("--out is the folder that is being reproduced; name another");
  if (!measuring.data.empty()) {
    if (sweep.data.empty())
      throw InputError(file.string() + ": was measured on generated inputs; leave --data out");
    sweep.data = measuring.data;
  }
  for (const auto& [name, checksum] : measuring.original.data_checksums) {
    const fs::path path = sweep.data / name;
    const bool is_there = fs::is_regular_file(path);
    if (is_there && checksum_of_file(path) == checksum) continue;
    throw InputError(fmt::format(
        "{}: {}; name the folder of the original files with --data", path.string(),
        is_there ? "its checksum is not that of the file that was measured" : "is missing"));
  }
  const Sweep here = resolved_here(sweep, stored, context);
  if (identify(here, points_of(here, context.registry), context.registry.kernel(here.kernel))
          .identity != measuring.original.identity) {
    warn(file.string() +
         " no longer gives the original points: it was edited, or this build has other parameters "
         "or defaults");
  }
  const int status = measuring.perform(sweep, context);
  if (measuring.dry_run) {
    // The GPU is known only once a worker has looked at it.
    print_differences(stored, describe_machine(Topology::of_host(), context.plugins), false);
    return status;
  }
  const fs::path out = measuring.out;
  print_statuses(originals, RecordFile(out / "records.jsonl").read());
  print_differences(stored, read_machine(out / "machine.json"), true);
  return status;
}

Action reproduce_command(Options& options) {
  struct Arguments {
    std::string folder;
    Measuring measuring;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("folder", "DIR", arguments->folder, "A result folder", Need::required);
  arguments->measuring.declare(options);
  return [arguments](const Context& context) {
    return reproduce(arguments->folder, arguments->measuring, context);
  };
}

const bool has_reproduce = add_command(
    {"reproduce", "Measure a result folder again, and list how machine and build differ",
     reproduce_command});

}  // namespace
}  // namespace fringe::cli
