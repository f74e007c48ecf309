// How often each actor fires, and whether it can.
#pragma once

#include "dataflow/graph.hpp"

namespace fringe::dataflow {

// Sets the repetitions at every level. Throws InputError, naming the place, if the graph is
// inconsistent, overflows or deadlocks.
void solve(Graph& graph);

// Fires the actors of cycles until each has had its share or none can go on.
class Simulator {
 public:
  // Describes each actor that starves. Self-loops are not looked at. Throws InputError when all
  // calls together have taken too many steps. REQUIRES: the repetitions balance the FIFOs.
  std::vector<std::string> starved(const Graph& graph);

 private:
  Count steps_ = 0;
};

struct Totals {
  Values repetitions;   // Per firing of the enclosing graph. Nested names are joined by '/'.
  Values leaf_firings;  // Per iteration of the top graph.
  Count fifos = 0;
  Count total_firings = 0;
  Count compute_firings = 0;
};

// Both REQUIRE a solved graph.
Totals totals_of(const Graph& graph);
// One level, with the firings of a top-level iteration and without what never fires. An interface
// remains, as an actor, only where it repeats or drops tokens.
Graph flatten(const Graph& graph);

}  // namespace fringe::dataflow
