#include <fmt/format.h>

#include <charconv>

#include "cli/measuring.hpp"
#include "fringe/error.hpp"
#include "harness/sweep/slurm.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

// 0 if it is none.
int whole_number(const std::string& text) {
  int value = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end ? value : 0;
}

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() == 2) {
    const Shard shard{whole_number(parts[0]), whole_number(parts[1])};
    if (shard.index >= 1 && shard.index <= shard.count) return shard;
  }
  throw InputError(fmt::format("--shard is '{}'; give I/N with I from 1 to N, such as 2/8", text));
}

Action sweep_command(Options& options) {
  struct Arguments {
    std::string file;
    std::string shard;
    Measuring measuring;
    Slurm slurm;
    bool uses_slurm = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("file", "FILE.toml", arguments->file, "The sweep, or the name of a shipped one",
              Need::required);
  arguments->measuring.declare(options);
  options.add("--shard", "I/N", arguments->shard,
              "Measure only part I of N, counted from 1; shards share one result folder");
  options.add("--point", "ID", arguments->measuring.only,
              "Measure only the point with this `point` in its record; may be repeated");
  Slurm& slurm = arguments->slurm;
  options.flag("--slurm", arguments->uses_slurm,
               "Submit the missing shards as a job array on exclusive nodes");
  options.add("--shards", "N", slurm.shards, "With --slurm: the number of shards (default: 8)");
  options.add("--account", "NAME", slurm.account, "With --slurm: the account to charge");
  options.add("--partition", "NAME", slurm.partition, "With --slurm: the partition");
  options.add("--time", "LIMIT", slurm.time,
              "With --slurm: each shard's time limit, such as 1:30:00");
  options.add("--sbatch", "OPTION", slurm.extras,
              "With --slurm: another option for sbatch, as in --sbatch=--gpus=1; may be repeated");
  return [arguments](const Context& context) {
    arguments->file = own_or_shipped(arguments->file, "params", ".toml");
    if (!arguments->shard.empty()) arguments->measuring.shard = parse_shard(arguments->shard);
    const Slurm& slurm = arguments->slurm;
    if (!arguments->measuring.only.empty() &&
        (arguments->uses_slurm || arguments->measuring.shard || arguments->measuring.dry_run))
      throw InputError("--point excludes --shard, --slurm and --dry-run");
    if (arguments->uses_slurm) {
      arguments->measuring.plugins = context.plugins;
      const Slurm::Submitted done =
          slurm.submit(arguments->file, arguments->measuring, context.registry);
      fmt::print("{}", done.text);
      return done.has_failures ? 1 : 0;
    }
    if (slurm.shards || !(slurm.account + slurm.partition + slurm.time).empty() ||
        !slurm.extras.empty())
      throw InputError("--shards, --account, --partition, --time and --sbatch need --slurm");
    return arguments->measuring.perform(read_sweep(arguments->file), context);
  };
}

const bool has_sweep =
    add_command({"sweep", "Check and measure the points of a sweep file", sweep_command});

}  // namespace
}  // namespace fringe::cli
