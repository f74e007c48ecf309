// What callgrind writes, when names and positions are not compressed.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fringe {

// Of data alone: instruction fetches are left out. "Outer" is the second simulated cache.
struct SimulatedCost {
  double instructions = 0;
  double loads = 0;
  double stores = 0;
  double l1_misses = 0;
  double outer_misses = 0;
  double outer_writebacks = 0;
};

// No cost includes that of the functions called.
struct CallgrindProfile {
  SimulatedCost total;
  std::map<std::string, SimulatedCost> functions;
  std::map<std::string, SimulatedCost> lines;  // By "file:line", where the code has line numbers.
};

// Throws InputError if `text` is damaged or cut short.
CallgrindProfile parse_callgrind(std::string_view text);

}  // namespace fringe
