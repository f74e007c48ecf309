#include <fmt/format.h>
#include <toml++/toml.h>

#include <cmath>

#include "dataflow/machine.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

constexpr std::size_t most_machine_bytes = 1 << 20;

class MachineReader {
 public:
  MachineReader(const std::string& path, const Values& actors) : path_(path), actors_(actors) {}

  Machine read(const toml::table& file) const {
    Machine machine{path_};
    for (const auto& [name, node] : file) {
      const std::string_view key = name.str();
      if (key == "cores") {
        machine.cores = static_cast<int>(whole(node, key, 1, most_cores));
      } else if (key == "gpus") {
        machine.gpus = static_cast<int>(whole(node, key, 0, most_gpus));
      } else if (key == "graph_unit_ns") {
        machine.graph_unit_ns = positive(node, key);
      } else if (key == "cpu_ns" || key == "gpu_ns") {
        (key == "cpu_ns" ? machine.cpu_ns : machine.gpu_ns) = values(node, key, true);
      } else if (key == "token_bytes") {
        machine.token_bytes = values(node, key, false);
      } else if (key == "host_link" || key == "gpu_link") {
        (key == "host_link" ? machine.host_link : machine.gpu_link) = link(node, key);
      } else {
        fail(node, unknown_name("key", key,
                                {"cores", "cpu_ns", "gpu_link", "gpu_ns", "gpus", "graph_unit_ns",
                                 "host_link", "token_bytes"}));
      }
    }
    return machine;
  }

 private:
  [[noreturn]] void fail(const toml::node& node, const std::string& problem) const {
    throw InputError(fmt::format("{}:{}: {}", path_, node.source().begin.line, problem));
  }

  // NaN for what is no number.
  static double number(const toml::node& node) {
    if (const auto* integer = node.as_integer()) return static_cast<double>(integer->get());
    return node.is_floating_point() ? node.as_floating_point()->get() : std::nan("");
  }

  Count whole(const toml::node& node, std::string_view key, double least = 0,
              double most = largest_value) const {
    const double value = number(node);
    if (value != std::round(value) || value < least || value > most)
      fail(node,
           fmt::format("'{}' must be a whole number from {:.0f} to {:.0f}", key, least, most));
    return static_cast<Count>(value);
  }

  double positive(const toml::node& node, std::string_view key) const {
    const double value = number(node);
    if (!std::isfinite(value) || value <= 0)
      fail(node, fmt::format("'{}' must be a number above 0", key));
    return value;
  }

  const toml::table& table(const toml::node& node, std::string_view key) const {
    if (!node.is_table()) fail(node, fmt::format("'{0}' must be a table; write [{0}]", key));
    return *node.as_table();
  }

  Values values(const toml::node& node, std::string_view key, bool by_actor) const {
    Values found;
    for (const auto& [entry, value] : table(node, key)) {
      const std::string name(entry.str());
      if (by_actor && name != "*" && !actors_.contains(name))
        fail(value, unknown_name("actor", name, names_of(actors_)));
      found[name] = whole(value, name);
    }
    return found;
  }

  Link link(const toml::node& node, std::string_view key) const {
    const toml::table& entries = table(node, key);
    const toml::node* latency = entries.get("latency_ns");
    const toml::node* rate = entries.get("bytes_per_second");
    if (latency == nullptr || rate == nullptr || entries.size() != 2)
      fail(node, fmt::format("[{}] must have latency_ns and bytes_per_second, and no more", key));
    return {whole(*latency, "latency_ns"), positive(*rate, "bytes_per_second")};
  }

  const std::string& path_;
  const Values& actors_;
};

}  // namespace

Machine read_machine(const std::string& path, const Values& actors) {
  try {
    return MachineReader(path, actors)
        .read(toml::parse(read_toml_text(path, most_machine_bytes), path));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: not valid TOML: {}", path, error.source().begin.line,
                                 error.description()));
  }
}

}  // namespace fringe::dataflow
