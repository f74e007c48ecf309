#include <fmt/format.h>

#include <cmath>

#include "cli/command.hpp"
#include "dataflow/analysis.hpp"
#include "dataflow/cluster.hpp"
#include "dataflow/expression.hpp"
#include "harness/json.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using dataflow::Cluster;
using dataflow::Count;
using dataflow::Pattern;

constexpr int most_planned_cores = 4096;

struct PlanArguments {
  std::string graph;
  std::vector<std::string> assignments;
  int cores = 1;
  bool as_json = false;
};

struct Plan {
  int cores = 1;
  dataflow::Values parameters;
  dataflow::Census census;
  dataflow::Graph flat;
  std::vector<Cluster> clusters;
  Count clustered_firings = 0;
  std::optional<std::string> sequential;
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

Plan make_plan(const PlanArguments& arguments) {
  if (arguments.cores < 1 || arguments.cores > most_planned_cores)
    throw InputError(fmt::format("--cores {}: give 1 to {}", arguments.cores, most_planned_cores));
  dataflow::Graph graph =
      dataflow::read_graph(arguments.graph, overrides_of(arguments.assignments));
  solve(graph);
  Plan plan{arguments.cores, graph.parameters, census_of(graph), flatten(graph)};
  plan.clusters = scape(plan.flat, plan.cores);
  for (const Cluster& cluster : plan.clusters) {
    const auto is_leaf = [&](std::size_t actor) { return plan.flat.actors[actor].is_leaf(); };
    if (std::ranges::any_of(cluster.members, is_leaf)) plan.clustered_firings += cluster.firings;
  }
  plan.sequential = apgan(plan.flat);
  return plan;
}

const char* pattern_name(Pattern pattern) {
  if (pattern == Pattern::urc) return "URC";
  if (pattern == Pattern::srv) return "SRV";
  return pattern == Pattern::undone ? "undone" : "none";
}

std::vector<std::string> member_names(const Plan& plan, const Cluster& cluster) {
  std::vector<std::string> names;
  names.reserve(cluster.members.size());
  for (const std::size_t member : cluster.members) names.push_back(plan.flat.actors[member].name);
  return names;
}

void print_plan_json(const Plan& plan) {
  Json json;
  json["parameters"] = plan.parameters;
  json["actors"] = plan.census.leaf_firings.size();
  json["fifos"] = plan.census.fifos;
  // solve() has refused any other graph.
  json["consistent"] = json["deadlock_free"] = true;
  json["repetition_vector"] = plan.census.repetitions;
  json["leaf_firings"] = plan.census.leaf_firings;
  json["total_firings"] = plan.census.total_firings;
  json["compute_firings"] = plan.census.compute_firings;
  json["cores"] = plan.cores;
  json["clustered_firings"] = plan.clustered_firings;
  json["sequential_schedule"] = plan.sequential ? Json(*plan.sequential) : Json();
  Json& clusters = json["clusters"] = Json::array();
  for (const Cluster& cluster : plan.clusters) {
    Json& entry = clusters.emplace_back();
    entry["actors"] = member_names(plan, cluster);
    entry["pattern"] = pattern_name(cluster.pattern);
    entry["firings"] = cluster.firings;
    entry["loops"] = cluster.loops;
  }
  fmt::print("{}\n", json_text(json, 2));
}

void print_plan_text(const Plan& plan) {
  fmt::print("{}: {} actors and {} FIFOs, consistent and free of deadlock\n", plan.flat.place,
             plan.census.leaf_firings.size(), plan.census.fifos);
  fmt::print("Firings: {} in an iteration, {} when clustered for {} core{}\n\n",
             plan.census.total_firings, plan.clustered_firings, plan.cores,
             plan.cores == 1 ? "" : "s");
  std::vector<std::vector<std::string>> rows{
      {"cluster", "pattern", "repetitions", "firings", "loops", "actors"}};
  for (const Cluster& cluster : plan.clusters) {
    rows.push_back({std::to_string(rows.size() - 1), pattern_name(cluster.pattern),
                    std::to_string(cluster.firings * cluster.loops),
                    std::to_string(cluster.firings), std::to_string(cluster.loops),
                    join(member_names(plan, cluster), " ")});
  }
  fmt::print("{}\nSequential schedule: {}\n", format_table(rows, "rlrrrl"),
             plan.sequential.value_or("none in nested loops, because the graph has a cycle"));
}

Action plan_command(Options& options) {
  const auto a = std::make_shared<PlanArguments>();
  options.add("graph", "GRAPH", a->graph, "A PREESM .pi or SDF3 XML file", Need::required);
  options.add("--set", "NAME=V", a->assignments, "Replace a top-level parameter");
  options.add("--cores", "N", a->cores, "The cores to plan for (default: 1)");
  options.flag("--json", a->as_json, "Print JSON");
  return [a](const Context&) {
    (a->as_json ? print_plan_json : print_plan_text)(make_plan(*a));
    return 0;
  };
}

const bool has_plan = add_command({"plan", "Check and cluster a dataflow graph", plan_command});

}  // namespace
}  // namespace fringe::cli
