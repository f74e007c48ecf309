#include "dataflow/pipelines/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace fringe::dataflow {

std::unique_ptr<Pipeline> make_pipeline(const std::string& name, const Values& parameters,
                                        Voltages voltages) {
  if (name == "correlator") return make_correlator(parameters, std::move(voltages));
  if (name != "imaging")
    throw InputError(unknown_name("pipeline", name, {"correlator", "imaging"}));
  if (voltages.source) throw InputError("imaging generates its input; give no recordings");
  return make_imaging(parameters);
}

int parameter_within(const Values& parameters, const std::string& name, int least, int most) {
  const auto found = parameters.find(name);
  if (found == parameters.end())
    throw InputError(fmt::format("the kernels need the parameter {}; add it to the graph", name));
  if (found->second < least || found->second > most)
    throw InputError(fmt::format("{} is {}; give {} to {}", name, found->second, least, most));
  return static_cast<int>(found->second);
}

void attach(const Pipeline& pipeline, Graph& flat) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format(
        "{}: {}; restore the graph, or remove its key 'fringebench' to plan it without kernels",
        flat.place, problem));
  };
  std::vector<FifoSpec> left = pipeline.fifos();
  std::vector<bool> is_connected(flat.actors.size());
  for (Fifo& fifo : flat.fifos) {
    const auto spec = std::ranges::find_if(left, [&](const FifoSpec& each) {
      return each.source == flat.actors[fifo.source].name &&
             each.target == flat.actors[fifo.target].name;
    });
    if (spec == left.end()) refuse(fmt::format("no kernel uses FIFO '{}'", fifo.name));
    if (spec->produced != fifo.produced || spec->consumed != fifo.consumed || fifo.delay != 0) {
      refuse(fmt::format("the kernels need the rates {} and {} on FIFO '{}', and no delay",
                         spec->produced, spec->consumed, fifo.name));
    }
    fifo.token_bytes = spec->token_bytes;
    is_connected[fifo.source] = is_connected[fifo.target] = true;
    left.erase(spec);
  }
  if (!left.empty())
    refuse(
        fmt::format("the kernels need a FIFO from '{}' to '{}'", left[0].source, left[0].target));
  for (std::size_t actor = 0; actor < is_connected.size(); ++actor) {
    if (!is_connected[actor]) refuse(fmt::format("'{}' has no kernel", flat.actors[actor].name));
  }
}

}  // namespace fringe::dataflow
