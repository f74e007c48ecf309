#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dataflow/machine.hpp"

namespace fringe::dataflow {
namespace {

std::optional<Count> value_at(const Values& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

Count whole_ns(double time_ns, const Machine& machine, const std::string& name) {
  if (time_ns >= 0x1p63) {
    throw InputError(fmt::format("{}: the nanoseconds of '{}' overflow 64 bits; use smaller values",
                                 machine.path, name));
  }
  return std::llround(time_ns);
}

// The copies of one firing, between the cluster's members or else across its boundary.
Count copies_ns(const Machine& machine, const Graph& flat, const Cluster& cluster, bool internal) {
  std::vector<bool> is_member(flat.actors.size());
  for (const std::size_t member : cluster.members) is_member[member] = true;
  Count total = 0;
  for (const Fifo& fifo : flat.fifos) {
    const bool writes = is_member[fifo.source], reads = is_member[fifo.target];
    if (fifo.source == fifo.target || !(writes || reads) || (writes && reads) != internal) continue;
    const Count tokens = (writes ? fifo.produced : fifo.consumed) * cluster.loops;
    total = checked_sum(total, transfer_ns(machine, internal, flat, fifo, tokens), flat, "times of",
                        fifo.name);
  }
  return total;
}

}  // namespace

std::vector<std::string> apply_costs(const Machine& machine, Graph& flat) {
  for (Actor& actor : flat.actors) {
    if (actor.is_interface()) continue;
    const std::optional<Count> in_graph = actor.time;
    actor.time = value_at(machine.cpu_ns, actor.name);
    if (!actor.time && in_graph && machine.graph_unit_ns) {
      actor.time =
          whole_ns(static_cast<double>(*in_graph) * *machine.graph_unit_ns, machine, actor.name);
    }
    if (!actor.time) actor.time = value_at(machine.cpu_ns, "*");
    actor.gpu_time = value_at(machine.gpu_ns, actor.name);
    if (!actor.gpu_time) actor.gpu_time = value_at(machine.gpu_ns, "*");
  }
  Values unused = machine.token_bytes;
  unused.erase("*");
  for (Fifo& fifo : flat.fifos) {
    if (!fifo.token_bytes) fifo.token_bytes = value_at(machine.token_bytes, "*");
    for (const std::string* key : {&fifo.type, &fifo.name}) {
      if (const auto bytes = value_at(machine.token_bytes, *key)) fifo.token_bytes = bytes;
      unused.erase(*key);
    }
  }
  return names_of(unused);
}

std::optional<std::string> missing_times(const Graph& flat) {
  std::vector<std::string> names;
  for (const Actor& actor : flat.actors) {
    if (actor.is_leaf() && !actor.time) names.push_back('\'' + actor.name + '\'');
  }
  if (names.empty()) return std::nullopt;
  return abridged(names, 5, ", ");
}

Count transfer_ns(const Machine& machine, bool between_gpus, const Graph& graph, const Fifo& fifo,
                  Count tokens) {
  if (between_gpus && machine.gpus == 1) return 0;
  const std::optional<Link>& link = between_gpus ? machine.gpu_link : machine.host_link;
  if (!link) {
    throw InputError(fmt::format("{}: the copy of FIFO '{}' has no cost; add [{}]", machine.path,
                                 fifo.name, between_gpus ? "gpu_link" : "host_link"));
  }
  if (!fifo.token_bytes) {
    throw InputError(
        fmt::format("{}: the tokens of FIFO '{}' have no size; add \"{}\" to [token_bytes]",
                    machine.path, fifo.name, fifo.type.empty() ? fifo.name : fifo.type));
  }
  const double bytes = static_cast<double>(tokens) * static_cast<double>(*fifo.token_bytes);
  return checked_sum(whole_ns(std::ceil(bytes * 1e9 / link->bytes_per_second), machine, fifo.name),
                     link->latency_ns, graph, "times of", fifo.name);
}

Count firing_time(const Machine& machine, const Graph& flat, const Cluster& cluster) {
  Count total = cluster.on_gpu ? copies_ns(machine, flat, cluster, true) : 0;
  for (const std::size_t member : cluster.members) {
    const Actor& actor = flat.actors[member];
    if (actor.is_interface()) continue;
    const Count each = (cluster.on_gpu ? actor.gpu_time : actor.time).value();
    total = checked_sum(total, checked_product(each, cluster.loops, flat, "times of", actor.name),
                        flat, "times of", actor.name);
  }
  return total;
}

bool is_faster_on_gpus(const Machine& machine, const Graph& flat, const Cluster& on_cores,
                       const Cluster& on_gpus) {
  bool has_kernel = false;
  for (const std::size_t member : on_gpus.members) {
    if (flat.actors[member].is_interface()) continue;
    if (!flat.actors[member].gpu_time) return false;
    has_kernel = true;
  }
  if (!has_kernel) return false;
  const std::string& name = flat.actors[on_gpus.members[0]].name;
  const auto in_rounds = [&](Count time, const Cluster& cluster, Count elements) {
    return checked_product(time, (cluster.firings + elements - 1) / elements, flat, "times of",
                           name);
  };
  const Count with_copies =
      checked_sum(firing_time(machine, flat, on_gpus), copies_ns(machine, flat, on_gpus, false),
                  flat, "times of", name);
  return in_rounds(firing_time(machine, flat, on_cores), on_cores, machine.cores) >
         in_rounds(with_copies, on_gpus, machine.gpus);
}

}  // namespace fringe::dataflow
