#include "dataflow/planner.hpp"

#include <fmt/format.h>

#include <cmath>

#include "dataflow/draw.hpp"
#include "dataflow/emit.hpp"
#include "dataflow/measured.hpp"
#include "dataflow/planned_job.hpp"
#include "harness/progress.hpp"

namespace fringe::dataflow {
namespace {

bool needs_program(const Request& request) { return request.runs || !request.emit.empty(); }

Machine machine_of(const Request& request, const Totals& totals) {
  Machine machine;
  if (!request.machine.empty()) machine = read_machine(request.machine, totals.leaf_firings);
  machine.cores = request.cores.value_or(machine.cores);
  machine.gpus = request.gpus.value_or(machine.gpus);
  if (machine.cores < 1 || machine.cores > most_cores)
    throw InputError(fmt::format("--cores {}: give 1 to {}", machine.cores, most_cores));
  if (machine.gpus < 0 || machine.gpus > most_gpus)
    throw InputError(fmt::format("--gpus {}: give 0 to {}", machine.gpus, most_gpus));
  return machine;
}

// Reads and checks the graph and the machine.
Plan start_plan(const Request& request, const PlannedJob& job) {
  Values overrides = request.overrides;
  for (const auto& [name, value] : job.parameters()) {
    if (overrides.emplace(name, value).first->second != value)
      throw InputError(fmt::format("--set {}: the input makes it {}; leave it out", name, value));
  }
  Graph graph = read_graph(request.graph, overrides);
  solve(graph);
  const Totals totals = totals_of(graph);
  return {totals, flatten(graph), machine_of(request, totals)};
}

// Nothing for a graph without kernels.
std::unique_ptr<Pipeline> pipeline_of(const Request& request, const Plan& plan,
                                      const PlannedJob& job) try {
  if (!plan.flat.pipeline.empty())
    return make_pipeline(plan.flat.pipeline, plan.flat.parameters, job.voltages());
  if (!needs_program(request) && request.costs.empty() && request.io.files.empty()) return nullptr;
  throw InputError(
      "its actors have no kernels, which --costs, --run, --emit and --vdif need; give its times "
      "with --machine, or take the graph correlator or imaging");
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", request.graph, error.what()));
}

// A machine file comes first, then records, then a profile.
void add_costs(const Request& request, const Registry& registry, const PlannedJob& job,
               const Pipeline& pipeline, Plan& plan) {
  Machine& machine = plan.machine;
  const auto add_profile = [&](const std::vector<std::string>& actors) {
    const Values times = profile(plan, job.start_at_most(machine.cores),
                                 *pipeline_of(request, plan, job), job.chooser());
    for (const std::string& actor : actors) {
      if (machine.cpu_ns.emplace(actor, times.at(actor)).second)
        machine.sources.push_back({actor, false, times.at(actor), "measured here"});
    }
  };
  if (!request.costs.empty()) {
    // The records are of samples in memory, and say nothing of this file.
    if (request.runs && !request.io.files.empty()) add_profile({"read", "unpack"});
    plan.warnings = add_measured_costs(pipeline.cost_rules(), request.costs, registry, machine);
  } else if (needs_program(request) && machine.path.empty() && machine.gpus == 0) {
    std::vector<std::string> actors(plan.flat.actors.size());
    std::ranges::transform(plan.flat.actors, actors.begin(), &Actor::name);
    add_profile(actors);
    machine.path = request.graph;
  }
}

Measurements measure(const Plan& plan, Pipeline& pipeline, PlannedJob& job, int repetitions) {
  const std::optional<std::string> mismatch = job.start(program_of(plan, pipeline));
  Measurements measured = run_plan(plan, pipeline, job.chooser(), job.has_device(), repetitions);
  if (!measured.why_not_comparable) measured.why_not_comparable = mismatch;
  if (measured.is_right()) job.finish(pipeline);
  return measured;
}

}  // namespace

Report run_planner(const Request& request, const Registry& registry) {
  const int repetitions = request.repetitions.value_or(5);
  if (!request.runs && (request.repetitions || !request.io.out.empty()))
    throw InputError("--out and --repetitions belong to --run; add it");
  if (repetitions < 1 || repetitions > 10'000)
    throw InputError(fmt::format("--repetitions {}: give 1 to 10000", repetitions));
  PlannedJob job(request.io, registry);
  const Stopwatch watch;
  Report report{start_plan(request, job), watch.seconds()};
  Plan& plan = report.plan;
  const std::unique_ptr<Pipeline> pipeline = pipeline_of(request, plan, job);
  if (pipeline) {
    attach(*pipeline, plan.flat);
    add_costs(request, registry, job, *pipeline, plan);
  }
  report.planning_s += seconds_of([&] { map_plan(plan, !request.is_unclustered); });
  for (const std::string& warning : plan.warnings) warn(warning);

  if (!request.emit.empty())
    emit(plan, program_of(plan, *pipeline), request.emit, request.io.force);
  if (!request.draw.empty()) draw(plan, request.draw, request.io.force);
  if (request.runs) report.measured = measure(plan, *pipeline, job, repetitions);
  return report;
}

}  // namespace fringe::dataflow
