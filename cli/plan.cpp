#include "dataflow/plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/command.hpp"
#include "dataflow/expression.hpp"
#include "harness/json.hpp"
#include "harness/progress.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using dataflow::Cluster;
using dataflow::Count;
using dataflow::Pattern;
using dataflow::Plan;
using dataflow::Schedule;
using dataflow::Task;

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

std::string element_name(const Plan& plan, std::size_t element) {
  const std::size_t cores = plan.machine.cores;
  return element < cores ? fmt::format("cpu{}", element) : fmt::format("gpu{}", element - cores);
}

Json schedule_json(const Plan& plan, const Schedule& schedule) {
  Json json;
  json["origin"] = "modelled";
  json["unit"] = plan.machine.path.empty() ? "graph" : "ns";
  json["predicted_time"] = schedule.makespan;
  json["critical_path"] = schedule.critical_path;
  json["dependencies"] = schedule.dependencies;
  for (std::size_t element = 0; element < schedule.elements.size(); ++element) {
    Json& tasks = json["mapping"][element_name(plan, element)] = Json::array();
    for (const Task& task : schedule.elements[element]) {
      Json& entry = tasks.emplace_back();
      entry["cluster"] = task.cluster;
      entry["firing"] = task.firing;
      entry["start"] = task.start;
      entry["finish"] = task.finish;
    }
  }
  return json;
}

void print_plan_json(const Plan& plan) {
  Json json;
  json["parameters"] = plan.parameters;
  json["actors"] = plan.census.leaf_firings.size();
  json["fifos"] = plan.census.fifos;
  // No other graph gets a plan.
  json["consistent"] = json["deadlock_free"] = true;
  json["repetition_vector"] = plan.census.repetitions;
  json["leaf_firings"] = plan.census.leaf_firings;
  json["total_firings"] = plan.census.total_firings;
  json["compute_firings"] = plan.census.compute_firings;
  json["cores"] = plan.machine.cores;
  json["gpus"] = plan.machine.gpus;
  json["clustered_firings"] = plan.clustered_firings;
  json["sequential_schedule"] = plan.sequential ? Json(*plan.sequential) : Json();
  json["schedule"] = plan.schedule ? schedule_json(plan, *plan.schedule) : Json();
  json["schedule_reason"] = plan.schedule ? Json() : Json(plan.why_no_schedule);
  Json& clusters = json["clusters"] = Json::array();
  for (const Cluster& cluster : plan.clusters) {
    Json& entry = clusters.emplace_back();
    entry["actors"] = member_names(plan, cluster);
    entry["pattern"] = pattern_name(cluster.pattern);
    entry["target"] = cluster.on_gpu ? "gpu" : "cpu";
    entry["firings"] = cluster.firings;
    entry["loops"] = cluster.loops;
  }
  fmt::print("{}\n", json_text(json, 2));
}

std::string time_text(const Plan& plan, Count time) {
  return plan.machine.path.empty() ? fmt::format("{} units", time) : with_prefix(time * 1e-9, "s");
}

// A column is '#' if the element works for at least half of it, and '-' if for less.
std::string gantt_bar(const std::vector<Task>& tasks, Count makespan) {
  constexpr std::size_t columns = 40;
  const double width = static_cast<double>(makespan) / columns;
  std::string bar;
  for (std::size_t column = 0; column < columns; ++column) {
    double busy = 0;
    for (const Task& task : tasks) {
      busy += std::max(0.0, std::min<double>(task.finish, (column + 1) * width) -
                                std::max<double>(task.start, column * width));
    }
    bar += busy == 0 ? '.' : (busy < width / 2 ? '-' : '#');
  }
  return bar;
}

void print_mapping(const Plan& plan, const Schedule& schedule) {
  constexpr std::size_t shown = 12;
  std::vector<std::vector<std::string>> rows{{"element", "busy", "time line", "cluster.firing"}};
  for (const std::vector<Task>& tasks : schedule.elements) {
    Count busy = 0;
    std::vector<std::string> names;
    for (const Task& task : tasks) {
      busy += task.finish - task.start;
      if (names.size() < shown) names.push_back(fmt::format("{}.{}", task.cluster, task.firing));
    }
    if (tasks.size() > shown) names.push_back(fmt::format("and {} more", tasks.size() - shown));
    rows.push_back({element_name(plan, rows.size() - 1), time_text(plan, busy),
                    gantt_bar(tasks, schedule.makespan), join(names, " ")});
  }
  fmt::print("\n{}\nPredicted time of an iteration (modelled): {}; critical path: {}\n",
             format_table(rows, "lrll"), time_text(plan, schedule.makespan),
             time_text(plan, schedule.critical_path));
}

void print_plan_text(const Plan& plan) {
  fmt::print("{}: {} actors and {} FIFOs, consistent and free of deadlock\n", plan.flat.place,
             plan.census.leaf_firings.size(), plan.census.fifos);
  fmt::print("Firings: {} in an iteration, {} when clustered (cores={} gpus={})\n\n",
             plan.census.total_firings, plan.clustered_firings, plan.machine.cores,
             plan.machine.gpus);
  std::vector<std::vector<std::string>> rows{
      {"cluster", "pattern", "target", "repetitions", "firings", "loops", "a firing", "actors"}};
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    const Cluster& cluster = plan.clusters[index];
    rows.push_back({std::to_string(index), pattern_name(cluster.pattern),
                    cluster.on_gpu ? "gpu" : "cpu", std::to_string(cluster.firings * cluster.loops),
                    std::to_string(cluster.firings), std::to_string(cluster.loops),
                    plan.schedule ? time_text(plan, plan.schedule->firing_times[index]) : "-",
                    join(member_names(plan, cluster), " ")});
  }
  fmt::print("{}\nSequential schedule: {}\n", format_table(rows, "rllrrrrl"),
             plan.sequential.value_or("none in nested loops, because the graph has a cycle"));
  if (plan.schedule) {
    print_mapping(plan, *plan.schedule);
  } else {
    fmt::print("No mapping: {}\n", plan.why_no_schedule);
  }
}

Action plan_command(Options& options) {
  struct Given {
    dataflow::Request request;
    std::vector<std::string> assignments;
    bool as_json = false;
  };
  const auto a = std::make_shared<Given>();
  options.add("graph", "GRAPH", a->request.graph, "A PREESM .pi or SDF3 XML file", Need::required);
  options.add("--set", "NAME=V", a->assignments, "Replace a top-level parameter");
  options.add("--machine", "FILE", a->request.machine, "Cores, GPUs, links and times, in TOML");
  options.add("--cores", "N", a->request.cores, "Cores to plan for (default: the machine's, or 1)");
  options.add("--gpus", "N", a->request.gpus, "GPUs to plan for (default: the machine's, or 0)");
  options.flag("--json", a->as_json, "Print JSON");
  return [a](const Context&) {
    a->request.overrides = overrides_of(a->assignments);
    const Plan plan = make_plan(a->request);
    for (const std::string& warning : plan.warnings) warn(warning);
    (a->as_json ? print_plan_json : print_plan_text)(plan);
    return 0;
  };
}

const bool has_plan = add_command(
    {"plan", "Check, cluster and map a dataflow graph, and predict its time", plan_command});

}  // namespace
}  // namespace fringe::cli
