#include <fmt/format.h>

#include "cli/measuring.hpp"
#include "harness/records/record_file.hpp"
#include "harness/sweep/reproduction.hpp"

namespace fringe::cli {
namespace {

int reproduce(const fs::path& folder, Measuring measuring, const Context& context) {
  measuring.plugins = context.plugins;
  const auto [sweep, stored, originals] =
      open_for_reproduction(folder, measuring, context.registry);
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
