// SCAPE clustering (Renaud et al. 2024), which shrinks a graph before its expansion, and APGAN
// (Bhattacharyya et al. 1997), which orders actors in nested loops.
#pragma once

#include <functional>

#include "dataflow/graph.hpp"

namespace fringe::dataflow {

enum class Pattern {
  none,    // One actor, as it was.
  urc,     // Successive actors with equal repetitions.
  srv,     // One actor that repeats more often than there are cores, or than once on GPUs.
  undone,  // One actor, as it was, because its cluster would deadlock.
};

struct Cluster {
  std::vector<std::size_t> members;  // In the order in which they run.
  Pattern pattern = Pattern::none;
  Count firings = 0;
  Count loops = 1;  // How often one firing runs the members.
  bool on_gpu = false;
};

// Sees the same actors clustered for either target, and says whether they go to the GPUs.
using TargetChoice = std::function<bool(const Cluster& on_cores, const Cluster& on_gpus)>;

// All REQUIRE what flatten() returns.

// Every actor is in exactly one cluster, and together they do not deadlock.
std::vector<Cluster> scape(const Graph& flat, Count cores, Count gpus,
                           const TargetChoice& prefers_gpus);
// Every actor as it is, for comparison.
std::vector<Cluster> unclustered(const Graph& flat, Count gpus, const TargetChoice& prefers_gpus);
// An actor for each cluster. A member's self-loop remains, and orders the cluster's firings.
Graph clustered_graph(const Graph& flat, const std::vector<Cluster>& clusters);
// The whole graph as nested loops, such as "7(3(a b) 2c) 4d". Nothing if it has a cycle other than
// a self-loop.
std::optional<std::string> apgan(const Graph& flat);

}  // namespace fringe::dataflow
