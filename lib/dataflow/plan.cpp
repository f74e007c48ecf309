#include "dataflow/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace fringe::dataflow {

std::vector<std::string> Plan::names_in(const Cluster& cluster) const {
  std::vector<std::string> names;
  names.reserve(cluster.members.size());
  for (const std::size_t member : cluster.members) names.push_back(flat.actors[member].name);
  return names;
}

std::string Plan::element_name(std::size_t element) const {
  const std::size_t cores = machine.cores;
  return element < cores ? fmt::format("cpu{}", element) : fmt::format("gpu{}", element - cores);
}

std::string Plan::time_text(Count time) const {
  return machine.path.empty() ? fmt::format("{} units", time) : with_prefix(time * 1e-9, "s");
}

void map_plan(Plan& plan, bool clusters) {
  const Machine& machine = plan.machine;
  if (machine.gpus > 0 && machine.gpu_ns.empty()) {
    throw InputError(fmt::format("{}: no actor has a time on a GPU; {}, or use --gpus 0",
                                 machine.path.empty() ? plan.flat.place : machine.path,
                                 machine.path.empty() ? "give --machine FILE" : "add [gpu_ns]"));
  }
  if (!machine.path.empty()) {
    for (const std::string& key : apply_costs(machine, plan.flat)) {
      plan.warnings.push_back(
          fmt::format("{}: '{}' in [token_bytes] names no FIFO and no type", machine.path, key));
    }
  }
  const std::optional<std::string> missing = missing_times(plan.flat);
  if (missing && !machine.path.empty()) {
    throw InputError(fmt::format(
        "{}: there is no time for {}; add to [cpu_ns], or set graph_unit_ns if the graph has times",
        machine.path, *missing));
  }
  const auto prefers_gpus = [&](const Cluster& on_cores, const Cluster& on_gpus) {
    return is_faster_on_gpus(machine, plan.flat, on_cores, on_gpus);
  };
  plan.clusters = clusters ? scape(plan.flat, machine.cores, machine.gpus, prefers_gpus)
                           : unclustered(plan.flat, machine.gpus, prefers_gpus);
  for (const Cluster& cluster : plan.clusters) {
    const auto is_leaf = [&](std::size_t actor) { return plan.flat.actors[actor].is_leaf(); };
    if (std::ranges::any_of(cluster.members, is_leaf)) plan.clustered_firings += cluster.firings;
  }
  if (missing) {
    plan.why_no_schedule = fmt::format("there is no time for {}; give {}--machine FILE", *missing,
                                       plan.flat.pipeline.empty() ? "" : "--costs DIR, --run or ");
  } else {
    plan.schedule = make_schedule(machine, plan.flat, plan.clusters);
  }
  plan.sequential = apgan(plan.flat);
}

}  // namespace fringe::dataflow
