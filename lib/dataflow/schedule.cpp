#include "dataflow/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <queue>

namespace fringe::dataflow {
namespace {

struct Dependency {
  std::size_t task;
  Count copy_time;  // If the two tasks run on different elements.
};

struct Node {
  Task task;
  Count time = 0;
  bool on_gpu = false;
  std::vector<Dependency> inputs;
  std::vector<std::size_t> successors;
  Count rank = 0;  // The longest path from this task's start to the end.
  std::size_t element = 0;
  TaskId id{};
};

void require_small_expansion(const Graph& clustered) {
  Count tasks = 0, overlaps = 0;
  for (const Actor& actor : clustered.actors) tasks += actor.repetitions;
  for (const Fifo& fifo : clustered.fifos)
    overlaps +=
        clustered.actors[fifo.source].repetitions + clustered.actors[fifo.target].repetitions;
  if (tasks <= most_tasks && overlaps <= most_dependencies) return;
  throw InputError(fmt::format(
      "{}: the expansion has {} tasks and up to {} dependencies, and the limits are {} and {}; use "
      "smaller rates or another number of cores",
      clustered.place, tasks, overlaps, most_tasks, most_dependencies));
}

// Firing j reads the tokens from j * consumed. The first `delay` of them are there at the start.
std::vector<Node> expand(const Machine& machine, const Graph& clustered,
                         const std::vector<Cluster>& clusters, const std::vector<Count>& times) {
  std::vector<Node> nodes;
  std::vector<std::size_t> first(clusters.size());
  // No path is longer than all work and all copies together, so only this sum can overflow.
  Count total = 0;
  for (std::size_t index = 0; index < clusters.size(); ++index) {
    first[index] = nodes.size();
    for (Count firing = 0; firing < clusters[index].firings; ++firing) {
      nodes.push_back({{index, firing}, times[index], clusters[index].on_gpu});
      total = checked_sum(total, times[index], clustered, "times of", clustered.actors[index].name);
    }
  }
  for (const Fifo& fifo : clustered.fifos) {
    const bool from_gpu = clusters[fifo.source].on_gpu, to_gpu = clusters[fifo.target].on_gpu;
    const Count end = clusters[fifo.target].firings * fifo.consumed;
    for (Count token = fifo.delay, tokens = 0; token < end; token += tokens) {
      const Count written = token - fifo.delay;
      tokens =
          std::min(fifo.produced - written % fifo.produced, fifo.consumed - token % fifo.consumed);
      const std::size_t writer = first[fifo.source] + written / fifo.produced;
      const std::size_t reader = first[fifo.target] + token / fifo.consumed;
      if (writer == reader) continue;
      const Count copy = from_gpu || to_gpu
                             ? transfer_ns(machine, from_gpu && to_gpu, clustered, fifo, tokens)
                             : 0;
      total = checked_sum(total, copy, clustered, "times of", fifo.name);
      nodes[reader].inputs.push_back({writer, copy});
      nodes[writer].successors.push_back(reader);
    }
  }
  return nodes;
}

// Each task after its inputs; among those that are ready, the highest rank and then the first.
std::vector<std::size_t> in_order(const std::vector<Node>& nodes) {
  const auto is_later = [&](std::size_t a, std::size_t b) {
    return nodes[a].rank != nodes[b].rank ? nodes[a].rank < nodes[b].rank : a > b;
  };
  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(is_later)> ready(is_later);
  std::vector<std::size_t> waiting(nodes.size()), order;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    waiting[index] = nodes[index].inputs.size();
    if (waiting[index] == 0) ready.push(index);
  }
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t next : nodes[order.back()].successors) {
      if (--waiting[next] == 0) ready.push(next);
    }
  }
  if (order.size() != nodes.size()) throw std::logic_error("the clustered graph deadlocks");
  return order;
}

// Counts only the copies that no mapping avoids, so the highest rank is a lower bound.
void set_ranks(std::vector<Node>& nodes) {
  for (std::vector<std::size_t> order = in_order(nodes); !order.empty(); order.pop_back()) {
    Node& node = nodes[order.back()];
    node.rank += node.time;
    for (const Dependency& input : node.inputs) {
      Node& writer = nodes[input.task];
      const Count copy = writer.on_gpu != node.on_gpu ? input.copy_time : 0;
      writer.rank = std::max(writer.rank, node.rank + copy);
    }
  }
}

Count arrival(const std::vector<Node>& nodes, const Node& node, std::size_t element) {
  Count latest = 0;
  for (const Dependency& input : node.inputs) {
    const Node& writer = nodes[input.task];
    latest =
        std::max(latest, writer.task.finish + (writer.element == element ? 0 : input.copy_time));
  }
  return latest;
}

}  // namespace

Schedule make_schedule(const Machine& machine, const Graph& flat,
                       const std::vector<Cluster>& clusters) {
  const Graph clustered = clustered_graph(flat, clusters);
  require_small_expansion(clustered);
  Schedule schedule;
  for (const Cluster& cluster : clusters)
    schedule.firing_times.push_back(firing_time(machine, flat, cluster));
  std::vector<Node> nodes = expand(machine, clustered, clusters, schedule.firing_times);
  set_ranks(nodes);

  const std::size_t cores = machine.cores, elements = cores + machine.gpus;
  schedule.elements.resize(elements);
  std::vector<Count> free_at(elements);
  for (const std::size_t index : in_order(nodes)) {
    Node& node = nodes[index];
    const std::size_t begin = node.on_gpu ? cores : 0, end = node.on_gpu ? elements : cores;
    Count ready = 0;
    for (std::size_t element = begin; element < end; ++element) {
      // The cores share their memory, so the inputs reach all of them at once.
      if (node.on_gpu || element == begin) ready = arrival(nodes, node, element);
      const Count start = std::max(ready, free_at[element]);
      if (element != begin && start >= node.task.start) continue;
      node.task.start = start;
      node.element = element;
    }
    free_at[node.element] = node.task.finish = node.task.start + node.time;
    std::vector<Task>& list = schedule.elements[node.element];
    node.id = {static_cast<int>(node.element), static_cast<int>(list.size())};
    schedule.order.push_back(node.id);
    Task& task = list.emplace_back(node.task);
    for (const Dependency& input : node.inputs) task.inputs.push_back(nodes[input.task].id);
    schedule.dependencies += static_cast<Count>(node.inputs.size());
    schedule.critical_path = std::max(schedule.critical_path, node.rank);
    schedule.makespan = std::max(schedule.makespan, node.task.finish);
  }
  return schedule;
}

}  // namespace fringe::dataflow
