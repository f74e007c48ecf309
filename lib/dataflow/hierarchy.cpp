// Counts through the levels of a graph, and removes them.
#include <fmt/format.h>

#include <algorithm>

#include "dataflow/analysis.hpp"

namespace fringe::dataflow {
namespace {

Count firings_of(const Graph& graph, const Actor& actor, Count iterations) {
  const Count firings =
      checked_product(actor.repetitions, iterations, graph, "firings of", actor.name);
  if (firings > most_firings) {
    throw InputError(fmt::format("{}: '{}' fires {} times, and the limit is {}; use smaller rates",
                                 graph.place, actor.name, firings, most_firings));
  }
  return firings;
}

void count_level(const Graph& graph, const std::string& prefix, Count iterations, Totals& totals) {
  totals.fifos += static_cast<Count>(graph.fifos.size());
  for (const Actor& actor : graph.actors) {
    if (actor.is_interface()) continue;
    const std::string name = prefix + actor.name;
    const Count firings = firings_of(graph, actor, iterations);
    totals.repetitions[name] = actor.repetitions;
    if (actor.kind == Kind::subgraph) {
      count_level(graph.subgraphs[actor.subgraph], name + '/', firings, totals);
      continue;
    }
    totals.leaf_firings[name] = firings;
    totals.total_firings += firings;
    if (actor.kind == Kind::compute) totals.compute_firings += firings;
  }
}

using Indices = std::map<std::string, std::size_t>;

// Appends a level to `flat`, and returns where its actors went.
Indices add_level(const Graph& graph, const std::string& prefix, Count iterations, Graph& flat) {
  Indices placed;
  std::vector<Indices> inner(graph.actors.size());
  for (std::size_t index = 0; index < graph.actors.size(); ++index) {
    Actor actor = graph.actors[index];
    actor.repetitions = firings_of(graph, actor, iterations);
    if (actor.repetitions == 0) continue;
    if (actor.kind == Kind::subgraph) {
      inner[index] = add_level(graph.subgraphs[actor.subgraph], prefix + actor.name + '/',
                               actor.repetitions, flat);
      continue;
    }
    placed[actor.name] = flat.actors.size();
    actor.name.insert(0, prefix);
    flat.actors.push_back(std::move(actor));
  }
  const auto end_of = [&](std::size_t index, const std::string& port) {
    const Actor& actor = graph.actors[index];
    return actor.kind == Kind::subgraph ? inner[index].at(port) : placed.at(actor.name);
  };
  for (Fifo fifo : graph.fifos) {
    if (fifo.is_unused()) continue;
    const Actor &source = graph.actors[fifo.source], &target = graph.actors[fifo.target];
    fifo.name.insert(0, prefix);
    // An input repeats its tokens, and an output drops all but the last.
    const Count tokens = std::max(
        checked_product(source.repetitions, fifo.produced, flat, "tokens of FIFO", fifo.name),
        checked_product(target.repetitions, fifo.consumed, flat, "tokens of FIFO", fifo.name));
    if (source.is_interface()) fifo.produced = tokens;
    if (target.is_interface()) fifo.consumed = tokens;
    fifo.source = end_of(fifo.source, fifo.source_port);
    fifo.target = end_of(fifo.target, fifo.target_port);
    flat.fifos.push_back(std::move(fifo));
  }
  return placed;
}

// Joins the two FIFOs of an interface that forwards its tokens unchanged.
bool bypass(Graph& flat, std::size_t interface) {
  const auto in = std::ranges::find(flat.fifos, interface, &Fifo::target);
  const auto out = std::ranges::find(flat.fifos, interface, &Fifo::source);
  if (in == flat.fifos.end() || out == flat.fifos.end() || in == out ||
      in->consumed != out->produced)
    return false;
  in->target = out->target;
  in->consumed = out->consumed;
  in->delay = checked_sum(in->delay, out->delay, flat, "tokens of FIFO", in->name);
  flat.fifos.erase(out);
  return true;
}

}  // namespace

Totals totals_of(const Graph& graph) {
  Totals totals;
  count_level(graph, "", 1, totals);
  return totals;
}

Graph flatten(const Graph& graph) {
  Graph flat{graph.place, graph.parameters, graph.pipeline};
  add_level(graph, "", 1, flat);
  std::vector<Actor> kept;
  std::vector<std::size_t> new_index(flat.actors.size());
  for (std::size_t index = 0; index < flat.actors.size(); ++index) {
    new_index[index] = kept.size();
    if (flat.actors[index].is_leaf() || !bypass(flat, index)) kept.push_back(flat.actors[index]);
  }
  flat.actors = std::move(kept);
  for (Fifo& fifo : flat.fifos) {
    fifo.source = new_index[fifo.source];
    fifo.target = new_index[fifo.target];
    checked_sum(checked_product(flat.actors[fifo.source].repetitions, fifo.produced, flat,
                                "tokens of FIFO", fifo.name),
                fifo.delay, flat, "tokens of FIFO", fifo.name);
  }
  return flat;
}

}  // namespace fringe::dataflow
