// Expands clusters to a task for each firing, and maps the tasks by list scheduling (HEFT,
// Topcuoglu et al. 2002). Every time here is modelled.
#pragma once

#include "dataflow/machine.hpp"

namespace fringe::dataflow {

constexpr Count most_tasks = 250'000;
constexpr Count most_dependencies = 4'000'000;

// Where a task is in the lists.
struct TaskId {
  int element = 0;
  int position = 0;
};

struct Task {
  std::size_t cluster = 0;
  Count firing = 0;
  Count start = 0, finish = 0;
  std::vector<TaskId> inputs{};
};

struct Schedule {
  // The cores, then the GPUs. Each runs its list in order.
  std::vector<std::vector<Task>> elements;
  std::vector<TaskId> order;        // Every task comes after its inputs.
  std::vector<Count> firing_times;  // By cluster.
  Count dependencies = 0;
  Count critical_path = 0;  // With the copies between host and GPU.
  Count makespan = 0;

  const Task& at(TaskId id) const { return elements[id.element][id.position]; }
};

// REQUIRES: the clusters are scape()'s, and no time is missing.
Schedule make_schedule(const Machine& machine, const Graph& flat,
                       const std::vector<Cluster>& clusters);

}  // namespace fringe::dataflow
