#include "cli/plan_output.hpp"

#include <fmt/format.h>

#include "harness/records/json.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using dataflow::Cluster;
using dataflow::Count;
using dataflow::Measurements;
using dataflow::Pattern;
using dataflow::Plan;
using dataflow::Schedule;
using dataflow::Task;
using dataflow::Timing;

const char* pattern_name(Pattern pattern) {
  if (pattern == Pattern::urc) return "URC";
  if (pattern == Pattern::srv) return "SRV";
  return pattern == Pattern::undone ? "undone" : "none";
}

Json schedule_json(const Plan& plan, const Schedule& schedule) {
  Json json;
  json["origin"] = "modelled";
  json["unit"] = plan.machine.path.empty() ? "graph" : "ns";
  json["predicted_time"] = schedule.makespan;
  json["critical_path"] = schedule.critical_path;
  json["dependencies"] = schedule.dependencies;
  for (std::size_t element = 0; element < schedule.elements.size(); ++element) {
    Json& tasks = json["mapping"][plan.element_name(element)] = Json::array();
    for (const Task& task : schedule.elements[element]) {
      tasks.push_back({{"cluster", task.cluster},
                       {"firing", task.firing},
                       {"start", task.start},
                       {"finish", task.finish}});
    }
  }
  return json;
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
  std::vector<std::vector<std::string>> rows{{"element", "busy", "time line", "cluster.firing"}};
  for (const std::vector<Task>& tasks : schedule.elements) {
    Count busy = 0;
    std::vector<std::string> names;
    for (const Task& task : tasks) {
      busy += task.finish - task.start;
      names.push_back(fmt::format("{}.{}", task.cluster, task.firing));
    }
    rows.push_back({plan.element_name(rows.size() - 1), plan.time_text(busy),
                    gantt_bar(tasks, schedule.makespan), dataflow::abridged(names, 12, " ")});
  }
  fmt::print("\n{}\nPredicted time of an iteration (modelled): {}; critical path: {}\n",
             format_table(rows, "lrll"), plan.time_text(schedule.makespan),
             plan.time_text(schedule.critical_path));
}

Json costs_json(const Plan& plan) {
  Json costs = Json::array();
  for (const dataflow::CostSource& source : plan.machine.sources) {
    costs.push_back({{"actor", source.actor},
                     {"target", source.on_gpu ? "gpu" : "cpu"},
                     {"ns", source.time_ns},
                     {"source", source.place}});
  }
  return costs;
}

void print_costs(const Plan& plan) {
  std::vector<std::vector<std::string>> rows{{"actor", "target", "a firing", "source"}};
  for (const dataflow::CostSource& source : plan.machine.sources) {
    rows.push_back({source.actor, source.on_gpu ? "gpu" : "cpu", plan.time_text(source.time_ns),
                    source.place});
  }
  if (rows.size() > 1) fmt::print("\n{}", format_table(rows, "llrl"));
}

Json run_json(const Measurements& measured) {
  Json json;
  json["iterations"] = measured.iterations;
  json["checked_against"] = measured.reference;
  json["tolerance"] = measured.tolerance;
  json["ran_on_gpu"] = measured.ran_on_device;
  json["predicted_seconds"] = measured.predicted_s;
  json["predicted_over_measured"] =
      measured.why_not_comparable
          ? Json()
          : Json(measured.predicted_s / median(measured.timings[0].seconds));
  json["prediction_reason"] =
      measured.why_not_comparable ? Json(*measured.why_not_comparable) : Json();
  for (const Timing& timing : measured.timings) {
    Json& entry = json["measured"][timing.name];
    entry["seconds"] = timing.seconds;
    if (timing.name != measured.reference) entry["error"] = timing.error;
  }
  return json;
}

void print_run(const Measurements& measured) {
  std::vector<std::vector<std::string>> rows{{"run by", "median", "spread", "error"}};
  for (const Timing& timing : measured.timings) {
    const bool is_right = !timing.seconds.empty();
    rows.push_back({timing.name, is_right ? with_prefix(median(timing.seconds), "s") : "wrong",
                    is_right ? fmt::format("{:.0f}%", 100 * spread(timing.seconds)) : "-",
                    timing.name == measured.reference ? "-" : fmt::format("{:.1e}", timing.error)});
  }
  fmt::print("\nMeasured passes of {:.0f} iterations, checked against the {} code (limit {:g})\n{}",
             measured.iterations, measured.reference, measured.tolerance,
             format_table(rows, "lrrr"));
  fmt::print(
      "Predicted for the lists (modelled): {}, {}\n", with_prefix(measured.predicted_s, "s"),
      measured.why_not_comparable
          ? "not comparable because " + *measured.why_not_comparable
          : fmt::format("{:+.1f}% from the measured time",
                        100 * (measured.predicted_s / median(measured.timings[0].seconds) - 1)));
}

}  // namespace

void print_plan_json(const dataflow::Report& report) {
  const Plan& plan = report.plan;
  Json json;
  json["parameters"] = plan.flat.parameters;
  json["actors"] = plan.totals.leaf_firings.size();
  json["fifos"] = plan.totals.fifos;
  // No other graph gets a plan.
  json["consistent"] = json["deadlock_free"] = true;
  json["repetition_vector"] = plan.totals.repetitions;
  json["leaf_firings"] = plan.totals.leaf_firings;
  json["total_firings"] = plan.totals.total_firings;
  json["compute_firings"] = plan.totals.compute_firings;
  json["cores"] = plan.machine.cores;
  json["gpus"] = plan.machine.gpus;
  json["clustered_firings"] = plan.clustered_firings;
  json["sequential_schedule"] = plan.sequential ? Json(*plan.sequential) : Json();
  json["schedule"] = plan.schedule ? schedule_json(plan, *plan.schedule) : Json();
  json["schedule_reason"] = plan.schedule ? Json() : Json(plan.why_no_schedule);
  json["planning_seconds"] = report.planning_s;
  json["costs"] = costs_json(plan);
  json["run"] = report.measured ? run_json(*report.measured) : Json();
  Json& clusters = json["clusters"] = Json::array();
  for (const Cluster& cluster : plan.clusters) {
    Json& entry = clusters.emplace_back();
    entry["actors"] = plan.names_in(cluster);
    entry["pattern"] = pattern_name(cluster.pattern);
    entry["target"] = cluster.on_gpu ? "gpu" : "cpu";
    entry["firings"] = cluster.firings;
    entry["loops"] = cluster.loops;
  }
  fmt::print("{}\n", json_text(json, 2));
}

void print_plan_text(const dataflow::Report& report) {
  const Plan& plan = report.plan;
  fmt::print("{}: {} actors and {} FIFOs, consistent and free of deadlock\n", plan.flat.place,
             plan.totals.leaf_firings.size(), plan.totals.fifos);
  fmt::print("Firings: {} in an iteration, {} when clustered (cores={} gpus={})\n\n",
             plan.totals.total_firings, plan.clustered_firings, plan.machine.cores,
             plan.machine.gpus);
  std::vector<std::vector<std::string>> rows{
      {"cluster", "pattern", "target", "repetitions", "firings", "loops", "a firing", "actors"}};
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    const Cluster& cluster = plan.clusters[index];
    rows.push_back({std::to_string(index), pattern_name(cluster.pattern),
                    cluster.on_gpu ? "gpu" : "cpu", std::to_string(cluster.firings * cluster.loops),
                    std::to_string(cluster.firings), std::to_string(cluster.loops),
                    plan.schedule ? plan.time_text(plan.schedule->firing_times[index]) : "-",
                    join(plan.names_in(cluster), " ")});
  }
  fmt::print("{}\nSequential schedule: {}\n", format_table(rows, "rllrrrrl"),
             plan.sequential.value_or("none in nested loops, because the graph has a cycle"));
  print_costs(plan);
  if (plan.schedule) {
    print_mapping(plan, *plan.schedule);
  } else {
    fmt::print("No mapping: {}\n", plan.why_no_schedule);
  }
  if (report.measured) print_run(*report.measured);
}

}  // namespace fringe::cli
