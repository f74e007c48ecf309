#include "dataflow/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

using Lists = std::vector<std::vector<std::size_t>>;

constexpr Count most_steps = 100'000'000;

[[noreturn]] void overflow(const Graph& graph, const char* what, const std::string& name) {
  throw InputError(
      fmt::format("{}: the {} '{}' overflow 64 bits; use smaller values", graph.place, what, name));
}

struct Fraction {
  Count above = 0, below = 1;
  bool operator==(const Fraction&) const = default;
};

// In lowest terms, if `value` is.
Fraction scaled(Fraction value, Count up, Count down, const Graph& graph, const Fifo& fifo) {
  const Count common = std::gcd(up, down);
  up /= common;
  down /= common;
  const Count a = std::gcd(value.above, down), b = std::gcd(up, value.below);
  return {checked_product(value.above / a, up / b, graph, "firings at FIFO", fifo.name),
          checked_product(value.below / b, down / a, graph, "firings at FIFO", fifo.name)};
}

// Gives each actor that `first` is connected to its firings per firing of `first`, and lists them.
std::vector<std::size_t> balance(const Graph& graph, const Lists& touching, std::size_t first,
                                 std::vector<Fraction>& ratios) {
  std::vector<std::size_t> members{first};
  ratios[first] = {1, 1};
  for (std::size_t next = 0; next < members.size(); ++next) {
    const std::size_t actor = members[next];
    for (const std::size_t index : touching[actor]) {
      const Fifo& fifo = graph.fifos[index];
      const bool forward = fifo.source == actor;
      const std::size_t other = forward ? fifo.target : fifo.source;
      if (graph.actors[other].is_interface()) continue;
      const Fraction ratio = scaled(ratios[actor], forward ? fifo.produced : fifo.consumed,
                                    forward ? fifo.consumed : fifo.produced, graph, fifo);
      if (ratios[other].above == 0) {
        ratios[other] = ratio;
        members.push_back(other);
      } else if (ratios[other] != ratio) {
        const Fraction needed = scaled(ratios[fifo.source], ratios[fifo.target].below,
                                       ratios[fifo.target].above, graph, fifo);
        throw InputError(fmt::format(
            "{}: the graph is inconsistent at FIFO '{}': '{}' produces {} and '{}' consumes {}, "
            "but they must fire in the ratio {}:{}; change a rate",
            graph.place, fifo.name, graph.actors[fifo.source].name, fifo.produced,
            graph.actors[fifo.target].name, fifo.consumed, needed.above, needed.below));
      }
    }
  }
  return members;
}

void set_repetitions(Graph& graph, const Lists& touching, const std::vector<std::size_t>& members,
                     const std::vector<Fraction>& ratios) {
  Count multiple = 1;
  for (const std::size_t member : members) {
    const Count below = ratios[member].below;
    multiple = checked_product(multiple / std::gcd(multiple, below), below, graph, "firings of",
                               graph.actors[member].name);
  }
  // The component must use up each input interface and fill each output interface.
  Count scale = 1;
  for (const std::size_t member : members) {
    Actor& actor = graph.actors[member];
    actor.repetitions = checked_product(multiple / ratios[member].below, ratios[member].above,
                                        graph, "firings of", actor.name);
    for (const std::size_t index : touching[member]) {
      const Fifo& fifo = graph.fifos[index];
      if (graph.actors[fifo.source].is_interface())
        scale = std::max(scale, (fifo.produced - 1) / fifo.consumed / actor.repetitions + 1);
      if (graph.actors[fifo.target].is_interface())
        scale = std::max(scale, (fifo.consumed - 1) / fifo.produced / actor.repetitions + 1);
    }
  }
  for (const std::size_t member : members) {
    Actor& actor = graph.actors[member];
    actor.repetitions = checked_product(actor.repetitions, scale, graph, "firings of", actor.name);
  }
}

void solve_balance(Graph& graph) {
  Lists touching(graph.actors.size());
  std::vector<bool> has_fifo(graph.actors.size());
  for (std::size_t index = 0; index < graph.fifos.size(); ++index) {
    const Fifo& fifo = graph.fifos[index];
    has_fifo[fifo.source] = has_fifo[fifo.target] = true;
    if (fifo.is_unused()) continue;
    if (fifo.produced == 0 || fifo.consumed == 0) {
      throw InputError(
          fmt::format("{}: FIFO '{}' has the rates {} and {}; make both zero, or neither",
                      graph.place, fifo.name, fifo.produced, fifo.consumed));
    }
    touching[fifo.source].push_back(index);
    touching[fifo.target].push_back(index);
  }
  std::vector<Fraction> ratios(graph.actors.size());
  for (std::size_t index = 0; index < graph.actors.size(); ++index) {
    if (ratios[index].above != 0 || (has_fifo[index] && touching[index].empty())) continue;
    if (graph.actors[index].is_interface()) {
      graph.actors[index].repetitions = 1;
    } else {
      set_repetitions(graph, touching, balance(graph, touching, index, ratios), ratios);
    }
  }
  for (const Fifo& fifo : graph.fifos) {
    checked_sum(checked_product(graph.actors[fifo.source].repetitions, fifo.produced, graph,
                                "tokens of FIFO", fifo.name),
                fifo.delay, graph, "tokens of FIFO", fifo.name);
  }
}

std::string starvation(const Graph& graph, const Fifo& fifo, Count tokens) {
  return fmt::format("'{}' needs {} on FIFO '{}', which holds {}", graph.actors[fifo.target].name,
                     fifo.consumed, fifo.name, tokens);
}

void solve_level(Graph& graph, Simulator& simulator) {
  solve_balance(graph);
  std::vector<std::string> starved = simulator.starved(graph);
  for (const Fifo& fifo : graph.fifos) {
    if (fifo.source == fifo.target && fifo.delay < fifo.consumed)
      starved.push_back(starvation(graph, fifo, fifo.delay));
  }
  if (!starved.empty()) {
    throw InputError(fmt::format("{}: the graph deadlocks: {}; add initial tokens to the cycle",
                                 graph.place, abridged(starved, 10, "; ")));
  }
  for (Graph& inner : graph.subgraphs) solve_level(inner, simulator);
}

// Appends what `node` reaches and is not yet seen, each after its successors.
void visit(const Lists& next, std::size_t node, std::vector<bool>& seen,
           std::vector<std::size_t>& order) {
  if (seen[node]) return;
  seen[node] = true;
  for (const std::size_t other : next[node]) visit(next, other, seen, order);
  order.push_back(node);
}

// Kosaraju's algorithm.
Lists strong_components(const Graph& graph) {
  const std::size_t count = graph.actors.size();
  Lists after(count), before(count), components;
  for (const Fifo& fifo : graph.fifos) {
    if (fifo.is_unused()) continue;
    after[fifo.source].push_back(fifo.target);
    before[fifo.target].push_back(fifo.source);
  }
  std::vector<bool> seen(count);
  std::vector<std::size_t> order;
  for (std::size_t actor = 0; actor < count; ++actor) visit(after, actor, seen, order);
  seen.assign(count, false);
  for (; !order.empty(); order.pop_back()) {
    if (!seen[order.back()]) visit(before, order.back(), seen, components.emplace_back());
  }
  return components;
}

}  // namespace

std::string abridged(std::vector<std::string> texts, std::size_t shown, const char* separator) {
  if (texts.size() <= shown) return join(texts, separator);
  const std::size_t more = texts.size() - shown;
  texts.resize(shown);
  return fmt::format("{} and {} more", join(texts, separator), more);
}

Count checked_product(Count a, Count b, const Graph& graph, const char* what,
                      const std::string& name) {
  Count result = 0;
  if (__builtin_mul_overflow(a, b, &result)) overflow(graph, what, name);
  return result;
}

Count checked_sum(Count a, Count b, const Graph& graph, const char* what, const std::string& name) {
  Count result = 0;
  if (__builtin_add_overflow(a, b, &result)) overflow(graph, what, name);
  return result;
}

void solve(Graph& graph) {
  Simulator simulator;
  solve_level(graph, simulator);
}

// A consistent graph is live if each strongly connected component completes its own smallest
// iteration, which is often far shorter than the graph's.
std::vector<std::string> Simulator::starved(const Graph& graph) {
  const std::size_t count = graph.actors.size();
  Lists components = strong_components(graph), inputs(count), outputs(count);
  std::vector<std::size_t> component_of(count);
  std::vector<Count> left(count), tokens(graph.fifos.size());
  for (std::size_t index = 0; index < components.size(); ++index) {
    std::vector<std::size_t>& members = components[index];
    std::reverse(members.begin(), members.end());
    Count common = 0;
    for (const std::size_t actor : members)
      common = std::gcd(common, graph.actors[actor].repetitions);
    for (const std::size_t actor : members) {
      component_of[actor] = index;
      left[actor] = graph.actors[actor].repetitions / std::max<Count>(common, 1);
    }
  }
  for (std::size_t index = 0; index < graph.fifos.size(); ++index) {
    const Fifo& fifo = graph.fifos[index];
    if (fifo.is_unused() || fifo.source == fifo.target ||
        component_of[fifo.source] != component_of[fifo.target])
      continue;
    tokens[index] = fifo.delay;
    outputs[fifo.source].push_back(index);
    inputs[fifo.target].push_back(index);
  }
  for (const std::vector<std::size_t>& members : components) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const std::size_t actor : members) {
        Count firings = left[actor];
        for (const std::size_t in : inputs[actor])
          firings = std::min(firings, tokens[in] / graph.fifos[in].consumed);
        for (const std::size_t in : inputs[actor]) tokens[in] -= firings * graph.fifos[in].consumed;
        for (const std::size_t out : outputs[actor])
          tokens[out] += firings * graph.fifos[out].produced;
        left[actor] -= firings;
        moved = moved || firings > 0;
        steps_ += static_cast<Count>(1 + inputs[actor].size() + outputs[actor].size());
      }
      if (steps_ > most_steps) {
        throw InputError(fmt::format(
            "{}: the search for deadlock exceeded its limit of {} steps at '{}'; use smaller rates "
            "in the cycles",
            graph.place, most_steps, graph.actors[members[0]].name));
      }
    }
  }
  std::vector<std::string> starved;
  for (std::size_t actor = 0; actor < count; ++actor) {
    for (const std::size_t in : inputs[actor]) {
      if (left[actor] == 0 || tokens[in] >= graph.fifos[in].consumed) continue;
      starved.push_back(starvation(graph, graph.fifos[in], tokens[in]));
      break;
    }
  }
  return starved;
}

}  // namespace fringe::dataflow
