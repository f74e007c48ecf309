#include "dataflow/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fringe::dataflow {
namespace {

Machine machine_of(const Request& request, const Census& census) {
  Machine machine;
  if (!request.machine.empty()) machine = read_machine(request.machine, census.leaf_firings);
  machine.cores = request.cores.value_or(machine.cores);
  machine.gpus = request.gpus.value_or(machine.gpus);
  if (machine.cores < 1 || machine.cores > most_cores)
    throw InputError(fmt::format("--cores {}: give 1 to {}", machine.cores, most_cores));
  if (machine.gpus < 0 || machine.gpus > most_gpus)
    throw InputError(fmt::format("--gpus {}: give 0 to {}", machine.gpus, most_gpus));
  if (machine.gpus > 0 && machine.gpu_ns.empty()) {
    throw InputError(fmt::format("{}: no actor has a time on a GPU; {}, or use --gpus 0",
                                 machine.path.empty() ? request.graph : machine.path,
                                 machine.path.empty() ? "give --machine FILE" : "add [gpu_ns]"));
  }
  return machine;
}

}  // namespace

Plan make_plan(const Request& request) {
  Graph graph = read_graph(request.graph, request.overrides);
  solve(graph);
  Plan plan{graph.parameters, census_of(graph), flatten(graph)};
  plan.machine = machine_of(request, plan.census);
  const Machine& machine = plan.machine;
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
  plan.clusters = scape(plan.flat, machine.cores, machine.gpus,
                        [&](const Cluster& on_cores, const Cluster& on_gpus) {
                          return is_faster_on_gpus(machine, plan.flat, on_cores, on_gpus);
                        });
  for (const Cluster& cluster : plan.clusters) {
    const auto is_leaf = [&](std::size_t actor) { return plan.flat.actors[actor].is_leaf(); };
    if (std::ranges::any_of(cluster.members, is_leaf)) plan.clustered_firings += cluster.firings;
  }
  if (missing) {
    plan.why_no_schedule = fmt::format("there is no time for {}; give --machine FILE", *missing);
  } else {
    plan.schedule = make_schedule(machine, plan.flat, plan.clusters);
  }
  plan.sequential = apgan(plan.flat);
  return plan;
}

}  // namespace fringe::dataflow
