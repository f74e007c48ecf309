#include <fmt/format.h>

#include <cmath>

#include "cli/command.hpp"
#include "cli/plan_output.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct PlanArguments : dataflow::Request {
  std::vector<std::string> assignments;
  bool as_json = false;
};

dataflow::Values overrides_of(const std::vector<std::string>& assignments) {
  dataflow::Values values;
  for (const std::string& text : assignments) {
    const std::vector<std::string> sides = split(text, '=');
    const std::optional<double> value = sides.size() == 2 ? parse_number(sides[1]) : std::nullopt;
    if (!value || *value != std::round(*value) || std::abs(*value) > dataflow::largest_value)
      throw InputError(fmt::format("--set {}: write NAME=V, with a whole number below 2^53", text));
    if (!values.emplace(sides[0], static_cast<dataflow::Count>(*value)).second)
      throw InputError(fmt::format("--set {}: '{}' is set twice", text, sides[0]));
  }
  return values;
}

Action plan_command(Options& options) {
  const auto a = std::make_shared<PlanArguments>();
  options.add("graph", "GRAPH", a->graph, "A PREESM .pi or SDF3 XML file, or correlator or imaging",
              Need::required);
  options.add("--set", "NAME=V", a->assignments, "Replace a top-level parameter");
  options.add("--machine", "FILE", a->machine, "Cores, GPUs, links and times, in TOML");
  options.add("--cores", "N", a->cores, "Cores to plan for (default: the machine's, or 1)");
  options.add("--gpus", "N", a->gpus, "GPUs to plan for (default: the machine's, or 0)");
  options.add("--costs", "DIR", a->costs, "Take times from a result folder; may be repeated");
  options.flag("--no-clusters", a->is_unclustered, "Make a task of every firing, for comparison");
  options.flag("--json", a->as_json, "Print JSON");
  options.add("--draw", "DIR", a->draw, "Write graph.svg and gantt.svg, with Graphviz");
  options.add("--emit", "DIR", a->emit, "Write the plan as a program, with its CMake file");
  options.flag("--run", a->runs,
               "Run the plan, check it, and compare its time with the prediction");
  options.add("--repetitions", "N", a->repetitions, "Timed passes of --run (default: 5)");
  options.add("--out", "OUT.h5", a->io.out, "Write the result of --run");
  options.add("--vdif", "FILE", a->io.files,
              "A recording for the correlator, in place of noise; may be repeated");
  options.add("--rate", "HZ", a->io.rate_hz, "The recording's samples in a second of one channel");
  options.add("--delays", "FILE", a->io.delays, "d0, d1 and d2 of each stream, thread or file");
  options.add("--lo", "HZ", a->io.lo_hz, "The frequency of the local oscillator, with --delays");
  options.force(a->io.force);
  return [a](const Context& context) {
    a->graph = own_or_shipped(a->graph, "graphs", ".pi");
    a->overrides = overrides_of(a->assignments);
    const dataflow::Report report = run_planner(*a, context.registry);
    (a->as_json ? print_plan_json : print_plan_text)(report);
    return !report.measured || report.measured->is_right() ? 0 : 1;
  };
}

const bool has_plan = add_command(
    {"plan", "Cluster, map, run and emit a dataflow graph, and predict its time", plan_command});

}  // namespace
}  // namespace fringe::cli
