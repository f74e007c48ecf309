// The planner's result: the clusters of a graph, and their tasks on a machine.
#pragma once

#include "dataflow/analysis.hpp"
#include "dataflow/schedule.hpp"

namespace fringe::dataflow {

struct Plan {
  Totals totals;
  Graph flat;
  Machine machine;  // With a path the times are nanoseconds, otherwise in the graph's own unit.
  std::vector<Cluster> clusters;
  Count clustered_firings = 0;  // Without clusters of interfaces alone.
  std::optional<std::string> sequential;
  std::optional<Schedule> schedule;
  std::string why_no_schedule;
  std::vector<std::string> warnings;

  std::vector<std::string> names_in(const Cluster& cluster) const;
  std::string element_name(std::size_t element) const;
  std::string time_text(Count time) const;
};

// Clusters the actors, or else leaves each firing a task of its own, and maps the tasks.
void map_plan(Plan& plan, bool clusters);

}  // namespace fringe::dataflow
