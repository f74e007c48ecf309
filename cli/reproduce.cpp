#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>

#include "cli/job_setup.hpp"
#include "cli/measuring.hpp"
#include "harness/plugins.hpp"
#include "harness/records/record_file.hpp"
#include "harness/sweep/reproduction.hpp"
#include "harness/sweep/scratch_folder.hpp"
#include "jobs/generate.hpp"
#include "support/installation.hpp"

namespace fringe::cli {
namespace {

// A folder cannot have code loaded that it names itself, but only the peers that come with the
// program.
void load_peers(const fs::path& folder, Context& context) {
  if (!fs::exists(folder / "machine.json")) return;
  for (const Plugin& plugin : read_machine(folder / "machine.json").plugins) {
    const fs::path stored = plugin.path;
    const auto has_its_name = [&](const fs::path& path) {
      return path.filename() == stored.filename();
    };
    if (stored.parent_path().filename() != "peers" ||
        std::ranges::any_of(context.plugins, has_its_name))
      continue;
    const fs::path own = shipped("peers") / stored.filename();
    if (fs::is_regular_file(own)) load_plugin(context.registry, context.plugins.emplace_back(own));
  }
}

// `study` labels the records of a snapshot whose layout comes with the program.
fs::path remade_snapshot(const Labels& labels, const fs::path& folder) {
  if (!labels.contains("snapshot_layout")) return {};
  if (fs::exists(folder / "akern.h5")) return folder;  // The last file that is written.
  const std::string name = fs::path(labels.at("snapshot_layout")).filename();
  std::optional<int> stations;
  if (labels.contains("snapshot_stations")) {
    stations =
        std::get<std::int64_t>(Parameter::integer("the label snapshot_stations", 2, 2, 1 << 20, "")
                                   .accept(labels.at("snapshot_stations")));
  }
  JobSetup setup;
  jobs::generate_snapshot(folder,
                          name == "default" ? "" : shipped("layouts/" + name + ".csv").string(),
                          stations, FileLayout::groups, false, setup);
  return folder;
}

int reproduce(const fs::path& folder, Measuring measuring, Context context) {
  load_peers(folder, context);
  measuring.plugins = context.plugins;
  std::optional<ScratchFolder> for_dry_run;
  const auto make_data = [&](const Labels& labels) {
    measuring.require_out();
    if (!measuring.dry_run) return remade_snapshot(labels, fs::absolute(measuring.out) / "data");
    for_dry_run.emplace(fs::temp_directory_path() / fmt::format(".fringebench-data-{}", getpid()));
    // The points do not depend on the size of the data.
    Labels smallest = labels;
    smallest["snapshot_stations"] = "2";
    return remade_snapshot(smallest, for_dry_run->make("data"));
  };
  const auto [sweep, stored, originals] =
      open_for_reproduction(folder, measuring, context.registry, make_data);
  const int status = measuring.perform(sweep, context);
  if (measuring.dry_run) {
    // The GPU is known only once a worker has looked at it.
    fmt::print("{}", compare_machines(
                         stored, describe_machine(Topology::of_host(), context.plugins), false));
    return status;
  }
  const fs::path out = measuring.out;
  fmt::print("{}", compare_statuses(originals, RecordFile(out / "records.jsonl").read()));
  fmt::print("{}", compare_machines(stored, read_machine(out / "machine.json"), true));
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
