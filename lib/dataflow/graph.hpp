// A synchronous dataflow graph: actors that exchange fixed numbers of tokens through FIFOs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fringe/error.hpp"

namespace fringe::dataflow {

using Count = std::int64_t;
using Values = std::map<std::string, Count>;

template <class T>
std::vector<std::string> names_of(const std::map<std::string, T>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) names.push_back(entry.first);
  return names;
}

// The first `shown` of them, and how many more there are.
std::string abridged(std::vector<std::string> texts, std::size_t shown, const char* separator);

// Over all instances of subgraphs.
constexpr std::size_t most_actors = 4096;
constexpr std::size_t most_fifos = 16384;
// Of one actor in one iteration.
constexpr Count most_firings = 1'000'000'000'000;
// Beyond this a double skips whole numbers.
constexpr double largest_value = 0x1p53 - 1;

enum class Kind {
  compute,
  special,  // A broadcast, fork, join or round buffer.
  subgraph,
  input,  // The interfaces of a subgraph, named after its parent's ports.
  output,
};

struct Actor {
  std::string name;
  Kind kind = Kind::compute;
  std::size_t subgraph = 0;             // Into Graph::subgraphs, for Kind::subgraph.
  std::optional<Count> time, gpu_time;  // Of one firing, where they are known.
  Count repetitions = 0;                // Per iteration of its graph. Set by solve().

  bool is_interface() const { return kind == Kind::input || kind == Kind::output; }
  bool is_leaf() const { return kind == Kind::compute || kind == Kind::special; }
};

struct Fifo {
  std::string name;
  std::size_t source = 0, target = 0;
  std::string source_port, target_port;
  Count produced = 0, consumed = 0;  // Per firing.
  Count delay = 0;                   // Initial tokens.
  std::string type;
  std::optional<Count> token_bytes;

  bool is_unused() const { return produced == 0 && consumed == 0; }
};

struct Graph {
  std::string place;  // The file, and the instance if it is a subgraph. Starts each message.
  Values parameters;
  std::string pipeline;  // Whose kernels the actors are, if the file says so.
  std::vector<Actor> actors;
  std::vector<Fifo> fifos;
  std::vector<Graph> subgraphs;
};

// Reads PREESM's .pi or SDF3's XML. `overrides` replace top-level parameters.
Graph read_graph(const std::string& path, const Values& overrides);

// Both throw InputError, naming `what` and `name`, where 64 bits overflow.
Count checked_product(Count a, Count b, const Graph& graph, const char* what,
                      const std::string& name);
Count checked_sum(Count a, Count b, const Graph& graph, const char* what, const std::string& name);

}  // namespace fringe::dataflow
