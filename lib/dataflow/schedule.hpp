// Expands clusters to a task for each firing, and maps the tasks by list scheduling (HEFT,
// Topcuoglu et al. 2002). Every time here is modelled.
#pragma once

#include "dataflow/machine.hpp"

namespace fringe::dataflow {

constexpr Count most_tasks = 250'000;
constexpr Count most_dependencies = 4'000'000;

// Of a task, in the lists.
struct Place {
  int element = 0;
  int position = 0;
};

struct Task {
  std::size_t cluster = 0;
  Count firing = 0;
  Count start = 0, finish = 0;
  std::vector<Place> inputs{};
};

struct Schedule {
  std::vector<std::vector<Task>>
      elements;                     // The cores, then the GPUs. Each runs its list in order.
  std::vector<Place> order;         // Every task comes after its inputs.
  std::vector<Count> firing_times;  // By cluster.
  Count dependencies = 0;
  Count critical_path = 0;  // With the copies between host and GPU.
  Count makespan = 0;

  const Task& at(Place place) const { return elements[place.element][place.position]; }
};

// REQUIRES: the clusters are scape()'s, and no time is missing.
Schedule make_schedule(const Machine& machine, const Graph& flat,
                       const std::vector<Cluster>& clusters);

}  // namespace fringe::dataflow
