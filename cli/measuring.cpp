#include "cli/measuring.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringe/error.hpp"
#include "harness/counters/source.hpp"
#include "harness/progress.hpp"
#include "harness/records/ranking.hpp"
#include "harness/sweep/supervisor.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

// Under mpirun only rank 0 gets here. The count that the user gave is taken for `ranks`.
void take_launched_ranks(Sweep& sweep, const Context& context) {
  const bool is_distributed = std::ranges::any_of(sweep.variants, [&](const std::string& name) {
    return context.registry.variant(sweep.kernel, name).distributed;
  });
  const bool is_given = std::ranges::any_of(sweep.dimensions, [](const Axes& axes) {
    return std::ranges::count(axes, "ranks", &Axis::name) > 0;
  });
  if (is_distributed && !is_given) {
    sweep.dimensions.push_back({{"ranks", {std::int64_t{context.launched_ranks}}}});
  } else {
    warn(fmt::format("mpirun's {} ranks are not used, because {}", context.launched_ranks,
                     is_given ? "the parameter `ranks` is set" : "no variant uses MPI"));
  }
}

}  // namespace

void Measuring::declare(Options& options) {
  options.add("--out", "DIR", out,
              "The result folder; one that holds part of this sweep is completed");
  options.add("--data", "DIR", data,
              "Measure on the files in this folder, not on generated inputs");
  options.add("--repetitions", "N", repetitions,
              "Timed repetitions of each point (default: enough for 3 %, within a budget)");
  options.flag("--ignore-load", ignores_load, "Keep the repetitions that other jobs disturb");
  options.add("--timeout", "SECONDS", timeout_s, "Fail a point that takes longer (default: 600)");
  options.add("--max-memory", "SIZE", max_memory,
              "Fail a point with more resident memory, such as 4G (default: 90 % of what is free)");
  options.add("--ceilings", "FILE", ceilings,
              "Take the ceilings from this machine.json instead of measuring them");
  options.add(
      "--counters", "LIST", counters,
      "Sources of counters: none, or a list of auto (the default), quick and what `machine` lists");
  options.add("--label", "NAME=VALUE", labels,
              "Keep this in each record; commit, compiler and flags overrule what is found; may be "
              "repeated");
  options.flag("--nsight", nsight, "Also read a GPU's hardware counters, in a pass under ncu");
  options.flag("--dry-run", dry_run, "List the points, and measure nothing");
}

int Measuring::perform(Sweep sweep, const Context& context) const {
  apply_to(sweep);
  const Limits limits{
      timeout_s, max_memory.empty() ? 0.9 * system_available_bytes() : parse_bytes(max_memory)};
  const Topology topology = Topology::of_host();
  sweep = resolved(std::move(sweep), context.registry, topology);
  require_out();
  if (context.launched_ranks > 1) take_launched_ranks(sweep, context);
  if (dry_run) {
    for (const Point& point : shard.value_or(Shard{}).part_of(points_of(sweep, context.registry))) {
      fmt::print("{} {} {}\n", sweep.kernel, point.variant, to_text(point.params));
    }
    return 0;
  }
  const std::vector<Record> records =
      run_sweep(sweep, context.registry, topology,
                {out, context.plugins, limits, ceilings, nsight, chosen_sources(counters), shard,
                 original, ignores_load, only, parse_labels(labels)});
  if (records.empty()) {
    fmt::print("The sweep has fewer points than shards, and none falls to this one\n");
    return 0;
  }
  if (!sweep.question.empty()) fmt::print("{}\n", sweep.question);
  fmt::print("{}: {}Records are in {}\n", sweep.kernel, ranking_table(records), out);
  return std::ranges::any_of(records, &Record::fails_the_run) ? 1 : 0;
}

}  // namespace fringe::cli
