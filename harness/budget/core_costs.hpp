// What this core takes for each kind of instruction, from short loops that are run now.
#pragma once

namespace fringe::budget {

// In seconds. Those before `cycle` are for one of many that do not wait for each other.
struct CoreCosts {
  double issue = 0;
  double integer = 0;
  double multiply = 0;
  double load = 0;
  double store = 0;
  double fma = 0;
  double add = 0;
  double vector = 0;  // Of any mix of vector instructions.
  double shuffle = 0;
  // For the widest vectors, which some cores take in halves or on fewer ports.
  double wide_fma = 0;
  double wide_load = 0;
  double wide_store = 0;
  double split_store = 0;  // Of any width, across two cache lines.
  int widest_bytes = 0;

  double cycle = 0;
  double fma_latency = 0;
  double add_latency = 0;
  double vector_latency = 0;
  double misprediction = 0;  // From when the branch's condition is known.
};

// On the calling thread, in some tens of milliseconds. REQUIRES: x86-64.
CoreCosts measure_core_costs();

}  // namespace fringe::budget
