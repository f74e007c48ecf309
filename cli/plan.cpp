#include <fmt/format.h>

#include <cmath>

#include "cli/command.hpp"
#include "cli/plan_output.hpp"
#include "dataflow/draw.hpp"
#include "dataflow/emit.hpp"
#include "dataflow/expression.hpp"
#include "dataflow/measured.hpp"
#include "dataflow/planned_job.hpp"
#include "harness/progress.hpp"
#include "harness/records/record_file.hpp"
#include "support/installation.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using dataflow::Count;
using dataflow::Pipeline;
using dataflow::Plan;
using dataflow::PlannedFiles;
using dataflow::PlannedJob;

struct PlanArguments {
  dataflow::Request request;
  PlannedFiles files;
  std::vector<std::string> assignments, costs;
  std::string emit, draw;
  std::optional<int> repetitions;
  bool as_json = false, runs = false, is_unclustered = false;

  bool needs_program() const { return runs || !emit.empty(); }
};

dataflow::Values overrides_of(const std::vector<std::string>& assignments) {
  dataflow::Values values;
  for (const std::string& text : assignments) {
    const std::vector<std::string> sides = split(text, '=');
    const std::optional<double> value = sides.size() == 2 ? parse_number(sides[1]) : std::nullopt;
    if (!value || *value != std::round(*value) || std::abs(*value) > dataflow::largest_value)
      throw InputError(fmt::format("--set {}: write NAME=V, with a whole number below 2^53", text));
    if (!values.emplace(sides[0], static_cast<Count>(*value)).second)
      throw InputError(fmt::format("--set {}: '{}' is set twice", text, sides[0]));
  }
  return values;
}

void check(const PlanArguments& a) {
  if (!a.runs && (a.repetitions || !a.files.out.empty()))
    throw InputError("--out and --repetitions belong to --run; add it");
  if (const int count = a.repetitions.value_or(1); count < 1 || count > 10'000)
    throw InputError(fmt::format("--repetitions {}: give 1 to 10000", count));
}

Plan checked_graph(const PlanArguments& a, const PlannedJob& job) {
  dataflow::Request request = a.request;
  request.overrides = overrides_of(a.assignments);
  for (const auto& [name, value] : job.parameters()) {
    if (request.overrides.emplace(name, value).first->second == value) continue;
    throw InputError(fmt::format("--set {}: the input makes it {}; leave it out", name, value));
  }
  return start_plan(request);
}

// Nothing for a graph without kernels.
std::unique_ptr<Pipeline> pipeline_of(const PlanArguments& a, const Plan& plan,
                                      const PlannedJob& job) {
  if (plan.pipeline.empty()) {
    if (!a.needs_program() && a.costs.empty() && a.files.recordings.empty()) return nullptr;
    throw InputError(a.request.graph +
                     ": its actors have no kernels, which --costs, --run, --emit and --vdif need; "
                     "give its times with --machine, or take the graph correlator or imaging");
  }
  try {
    return make_pipeline(plan.pipeline, plan.parameters, job.voltages());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", a.request.graph, error.what()));
  }
}

// Of a result folder, or of those in it.
std::set<fs::path> record_files(const fs::path& folder) {
  constexpr const char* name = "records.jsonl";
  if (fs::exists(folder / name)) return {folder / name};
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& inner : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(inner.path() / name, ignored)) files.insert(inner.path() / name);
  }
  if (!files.empty()) return files;
  throw InputError(fmt::format("{}: holds no {}; give a result folder, or a folder of them",
                               folder.string(), name));
}

void add_measurements(const fs::path& file, std::vector<dataflow::Measurement>& all) {
  for (const Record& record : RecordFile(file).read()) {
    const std::uint64_t items = record.items.value_or(0);
    if (record.status != "ok" || record.seconds.empty() || items == 0) continue;
    dataflow::Measurement& found = all.emplace_back(dataflow::Measurement{
        .place = fmt::format("{} (point {})", file.parent_path().string(), record.point),
        .kernel = record.kernel,
        .variant = record.variant,
        .threads = record.threads_used,
        .items = static_cast<double>(items),
        .seconds = median(record.seconds)});
    for (const auto& [name, value] : record.params.values())
      found.settings.insert(name + '=' + to_text(value));
    for (const auto& [name, counter] : record.counters) {
      if (counter.value) found.counters[name] = *counter.value;
    }
  }
}

// Measures those of `actors` that the machine does not name.
void add_profile(const PlanArguments& a, const PlannedJob& job,
                 const std::vector<std::string>& actors, Plan& plan) {
  dataflow::Machine& machine = plan.machine;
  const dataflow::Values times =
      profile(plan, job.start_at_most(machine.cores), *pipeline_of(a, plan, job), job.chooser());
  for (const std::string& actor : actors) {
    if (machine.cpu_ns.emplace(actor, times.at(actor)).second)
      machine.sources.push_back({actor, false, times.at(actor), "measured here"});
  }
}

void add_costs(const PlanArguments& a, const Registry& registry, const PlannedJob& job,
               const Pipeline& pipeline, Plan& plan) {
  if (a.costs.empty()) {
    if (!a.needs_program() || !plan.machine.path.empty() || plan.machine.gpus > 0) return;
    std::vector<std::string> actors;
    actors.reserve(plan.flat.actors.size());
    for (const dataflow::Actor& actor : plan.flat.actors) actors.push_back(actor.name);
    add_profile(a, job, actors, plan);
    plan.machine.path = a.request.graph;
    return;
  }
  std::vector<dataflow::Measurement> all;
  for (const std::string& folder : a.costs) {
    for (const fs::path& file : record_files(folder)) add_measurements(file, all);
  }
  // The records are of samples in memory, and say nothing of this file.
  if (a.runs && !a.files.recordings.empty()) add_profile(a, job, {"read", "unpack"}, plan);
  plan.warnings =
      add_measured_costs(pipeline.cost_rules(), all, registry, join(a.costs), plan.machine);
}

void draw(const Plan& plan, const fs::path& folder) {
  make_folder(folder);
  write_file(folder / "graph.svg", draw_graph(plan));
  if (plan.schedule) return write_file(folder / "gantt.svg", draw_gantt(plan));
  warn("gantt.svg is not written: " + plan.why_no_schedule);
}

void run(const PlanArguments& a, const Plan& plan, Pipeline& pipeline, PlannedJob& job,
         PlanReport& report) {
  report.why_not_comparable = job.start(program_of(plan, pipeline));
  report.ran_on_device = job.has_device();
  const dataflow::Outcome& outcome = report.outcome.emplace(
      run_plan(plan, pipeline, job.chooser(), job.has_device(), a.repetitions.value_or(5)));
  if (outcome.iterations < 0.95 * std::ceil(outcome.iterations))
    report.why_not_comparable = "the input leaves much of the last iteration empty";
  if (!outcome.is_right()) report.why_not_comparable = "a result is wrong";
  if (outcome.is_right()) job.finish(pipeline);
}

int plan(const PlanArguments& a, const Context& context) {
  check(a);
  PlannedJob job(a.files, context.registry);
  Stopwatch watch;
  Plan plan = checked_graph(a, job);
  PlanReport report{watch.seconds()};
  const std::unique_ptr<Pipeline> pipeline = pipeline_of(a, plan, job);
  if (pipeline) {
    attach(*pipeline, plan.flat);
    add_costs(a, context.registry, job, *pipeline, plan);
  }
  report.planning_s += seconds_of([&] { map_plan(plan, !a.is_unclustered); });
  for (const std::string& warning : plan.warnings) warn(warning);

  if (!a.emit.empty()) emit(plan, program_of(plan, *pipeline), installation_folder(), a.emit);
  if (!a.draw.empty()) draw(plan, a.draw);
  if (a.runs) run(a, plan, *pipeline, job, report);
  (a.as_json ? print_plan_json : print_plan_text)(plan, report);
  return !report.outcome || report.outcome->is_right() ? 0 : 1;
}

Action plan_command(Options& options) {
  const auto a = std::make_shared<PlanArguments>();
  options.add("graph", "GRAPH", a->request.graph,
              "A PREESM .pi or SDF3 XML file, or correlator or imaging", Need::required);
  options.add("--set", "NAME=V", a->assignments, "Replace a top-level parameter");
  options.add("--machine", "FILE", a->request.machine, "Cores, GPUs, links and times, in TOML");
  options.add("--cores", "N", a->request.cores, "Cores to plan for (default: the machine's, or 1)");
  options.add("--gpus", "N", a->request.gpus, "GPUs to plan for (default: the machine's, or 0)");
  options.add("--costs", "DIR", a->costs, "Take times from a result folder; may be repeated");
  options.flag("--no-clusters", a->is_unclustered, "Make a task of every firing, for comparison");
  options.flag("--json", a->as_json, "Print JSON");
  options.add("--draw", "DIR", a->draw, "Write graph.svg and gantt.svg");
  options.add("--emit", "DIR", a->emit, "Write the plan as a program, with its CMake file");
  options.flag("--run", a->runs,
               "Run the plan, check it, and compare its time with the prediction");
  options.add("--repetitions", "N", a->repetitions, "Timed passes of --run (default: 5)");
  options.add("--out", "OUT.h5", a->files.out, "Write the result of --run");
  options.add("--vdif", "FILE", a->files.recordings,
              "A recording for the correlator, in place of noise; may be repeated");
  options.add("--rate", "HZ", a->files.rate_hz,
              "The recording's samples in a second of one channel");
  options.add("--delays", "FILE", a->files.delays, "d0, d1 and d2 of each stream");
  options.add("--lo", "HZ", a->files.lo_hz, "The frequency of the local oscillator, with --delays");
  return [a](const Context& context) {
    a->request.graph = own_or_shipped(a->request.graph, "graphs", ".pi");
    return plan(*a, context);
  };
}

const bool has_plan = add_command(
    {"plan", "Cluster, map, run and emit a dataflow graph, and predict its time", plan_command});

}  // namespace
}  // namespace fringe::cli
