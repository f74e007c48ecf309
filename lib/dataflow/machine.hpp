// The machine that a plan is for, and what its work costs. Times are whole nanoseconds.
#pragma once

#include "dataflow/cluster.hpp"

namespace fringe::dataflow {

constexpr int most_cores = 4096;
constexpr int most_gpus = 64;

struct Link {
  Count latency_ns = 0;
  double bytes_per_second = 0;
};

// Where a measured time came from.
struct CostSource {
  std::string actor;
  bool on_gpu = false;
  Count time_ns = 0;
  std::string place;
};

struct Machine {
  std::string path;  // Its file, or else where its times came from. Empty if it has none.
  int cores = 1;
  int gpus = 0;
  Values cpu_ns, gpu_ns;                // Of one firing, by actor. "*" stands for the others.
  Values token_bytes;                   // By FIFO, by type or "*".
  std::optional<double> graph_unit_ns;  // Without it the times in the graph's file are not used.
  std::optional<Link> host_link, gpu_link;
  std::vector<CostSource> sources;
};

// Reads TOML. `actors` has the names that the file may use.
Machine read_machine(const std::string& path, const Values& actors);

// Gives the actors and FIFOs the machine's times and sizes. Returns the sizes that none has taken.
std::vector<std::string> apply_costs(const Machine& machine, Graph& flat);
// Names the actors without a time on a core, if there are any.
std::optional<std::string> missing_times(const Graph& flat);

// The following REQUIRE that no time is missing. They throw InputError for a missing size or link.

Count transfer_ns(const Machine& machine, bool between_gpus, const Graph& graph, const Fifo& fifo,
                  Count tokens);
// Of one firing, on the cluster's target, without the copies at its boundary.
Count firing_time(const Machine& machine, const Graph& flat, const Cluster& cluster);
// Compares the same actors, clustered for either target, as Michel et al. (2024) do.
bool is_faster_on_gpus(const Machine& machine, const Graph& flat, const Cluster& on_cores,
                       const Cluster& on_gpus);

}  // namespace fringe::dataflow
