// Reads PREESM's .pi files (Pelcat et al. 2014), with each instance of a subgraph evaluated anew.
#include <fmt/format.h>

#include <algorithm>

#include "dataflow/xml/document.hpp"
#include "dataflow/xml/expression.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

using pugi::xml_node;

constexpr std::size_t most_levels = 32;
constexpr std::size_t most_elements = 200'000;

struct Project {
  fs::path home;  // Where the paths of subgraphs start.
  std::map<std::string, Document> documents;
  std::vector<std::string> open;  // The files from the top graph down to the current one.
  Size size;
  std::size_t elements = 0;
};

std::string_view kind_of(xml_node node) { return node.attribute("kind").value(); }

std::string data_of(xml_node node, const char* key) {
  return std::string(trim(node.find_child_by_attribute("data", "key", key).child_value()));
}

class LevelReader {
 public:
  // `given` holds the user's overrides for the top graph, and the parent's values for a subgraph.
  LevelReader(Project& project, const Document& document, std::string instance, Values given)
      : project_(project),
        document_(document),
        instance_(std::move(instance)),
        given_(std::move(given)),
        builder_(document, graph_, project.size) {}

  Graph read() {
    graph_.place = document_.path();
    if (!instance_.empty()) graph_.place += fmt::format(" (as '{}')", instance_);
    const xml_node body = document_.only_child(document_.root(), "graph");
    graph_.pipeline = data_of(body, "fringebench");
    for (const xml_node element : body.children()) {
      if (++project_.elements > most_elements) {
        document_.fail(element, fmt::format("the graph exceeds the limit of {} nodes and edges",
                                            most_elements));
      }
    }
    for (const xml_node node : body.children("node")) index_node(node);
    if (instance_.empty()) check_overrides();
    for (const xml_node edge : body.children("edge")) index_edge(edge);
    for (const xml_node node : body.children("node")) {
      if (is_parameter(node)) parameter(document_.text(node, "id"));
    }
    for (const xml_node node : body.children("node")) {
      if (!is_parameter(node) && kind_of(node) != "delay") read_actor(node);
    }
    for (const xml_node edge : body.children("edge")) {
      if (kind_of(edge) == "fifo") read_fifo(edge);
    }
    builder_.finish();
    return std::move(graph_);
  }

 private:
  static bool is_parameter(xml_node node) {
    return kind_of(node) == "param" || kind_of(node) == "cfg_in_iface";
  }

  xml_node find_node(const std::string& id) const {
    const auto found = nodes_.find(id);
    return found == nodes_.end() ? xml_node() : found->second;
  }

  void require_kind(xml_node element, const std::vector<std::string>& known) const {
    const std::string kind = document_.text(element, "kind");
    if (std::ranges::find(known, kind) == known.end())
      document_.fail(element, unknown_name(fmt::format("{} kind", element.name()), kind, known));
  }

  void index_node(xml_node node) {
    require_kind(node, {"actor", "broadcast", "cfg_in_iface", "delay", "fork", "join", "param",
                        "roundbuffer", "snk", "src"});
    const std::string id = document_.text(node, "id");
    if (id.find('/') != std::string::npos)
      document_.fail(node, fmt::format("the id '{}' holds a '/'; rename it", id));
    if (!nodes_.emplace(id, node).second)
      document_.fail(node, fmt::format("two nodes have the id '{}'; rename one", id));
    if (is_parameter(node)) parameter_names_.push_back(id);
    for (const char* actor : {"setter", "getter"}) {
      if (!trim(node.attribute(actor).value()).empty())
        document_.fail(node, fmt::format("delay '{}' has a {}, which is not supported", id, actor));
    }
  }

  void check_overrides() const {
    for (const auto& entry : given_) {
      if (is_parameter(find_node(entry.first))) continue;
      throw InputError(fmt::format("{}: {}", graph_.place,
                                   unknown_name("parameter", entry.first, parameter_names_)));
    }
  }

  void index_edge(xml_node edge) {
    require_kind(edge, {"dependency", "fifo"});
    if (kind_of(edge) == "fifo") return;
    if (edge.attribute("sourceport"))
      document_.fail(edge, "this dependency comes from a cfg_output port, which is not supported");
    const std::string source = document_.text(edge, "source");
    const std::string target = document_.text(edge, "target");
    if (!is_parameter(find_node(source)))
      document_.fail(edge, unknown_name("parameter", source, parameter_names_));
    if (!find_node(target)) document_.fail(edge, fmt::format("there is no node '{}'", target));
    const std::string port(trim(edge.attribute("targetport").value()));
    if (!port.empty() && aliases_[target].emplace(port, source).first->second != source) {
      document_.fail(
          edge, fmt::format("port '{}' of '{}' gets two parameters; remove one", port, target));
    }
  }

  Count parameter(const std::string& name) {
    if (const auto known = graph_.parameters.find(name); known != graph_.parameters.end())
      return known->second;
    const xml_node node = find_node(name);
    if (!is_parameter(node))
      throw ExpressionError(unknown_name("parameter", name, parameter_names_));
    const bool is_interface = kind_of(node) == "cfg_in_iface";
    if (const auto value = given_.find(name);
        value != given_.end() && (is_interface || instance_.empty()))
      return graph_.parameters[name] = value->second;
    if (is_interface) {
      document_.fail(node, instance_.empty()
                               ? fmt::format("'{0}' has no value; give --set {0}=VALUE", name)
                               : fmt::format("'{}' gets no value from '{}'; add a dependency there",
                                             name, instance_));
    }
    if (const auto first = std::ranges::find(pending_, name); first != pending_.end()) {
      document_.fail(node, fmt::format("the parameters are cyclic: {} -> {}; give one a value",
                                       join({first, pending_.end()}, " -> "), name));
    }
    if (pending_.size() == most_depth)
      throw ExpressionError(fmt::format("parameters nest deeper than the limit of {}", most_depth));
    pending_.push_back(name);
    const Count value = value_of(node, {});
    pending_.pop_back();
    return graph_.parameters[name] = value;
  }

  // Names in `local` hide the graph's parameters.
  Count value_of(xml_node node, const Values& local) {
    const std::string text = document_.text(node, "expr");
    const auto lookup = [&](const std::string& name) {
      const auto found = local.find(name);
      return found == local.end() ? parameter(name) : found->second;
    };
    try {
      return evaluate(text, lookup);
    } catch (const ExpressionError& error) {
      document_.fail(node, fmt::format("in '{}': {}", text, error.what()));
    }
  }

  Count tokens_of(xml_node node, const Values& local) {
    const Count tokens = value_of(node, local);
    if (tokens < 0) {
      document_.fail(node, fmt::format("'{}' gives {} tokens; they cannot be negative",
                                       document_.text(node, "expr"), tokens));
    }
    return tokens;
  }

  void read_actor(xml_node node) {
    const std::string id = document_.text(node, "id");
    const std::string file = data_of(node, "graph_desc");
    Actor actor{id, Kind::special, graph_.subgraphs.size()};
    if (kind_of(node) == "actor")
      actor.kind = file.ends_with(".pi") ? Kind::subgraph : Kind::compute;
    if (kind_of(node) == "src") actor.kind = Kind::input;
    if (kind_of(node) == "snk") actor.kind = Kind::output;
    builder_.add_actor(node, actor);
    Values local;
    for (const auto& [port, source] : aliases_[id]) local[port] = parameter(source);
    Values inputs, outputs;
    for (const xml_node port : node.children("port")) {
      require_kind(port, {"cfg_input", "input", "output"});
      if (kind_of(port) == "cfg_input") continue;
      const bool is_output = kind_of(port) == "output";
      const Count rate = tokens_of(port, local);
      builder_.add_port(port, is_output, rate);
      (is_output ? outputs : inputs)[document_.text(port, "name")] = rate;
    }
    if (actor.is_interface() &&
        (inputs.size() + outputs.size() != 1 || inputs.empty() != (actor.kind == Kind::input))) {
      document_.fail(node, fmt::format("interface '{}' needs exactly one port, an {}", id,
                                       actor.kind == Kind::input ? "output" : "input"));
    }
    if (actor.kind != Kind::subgraph) return;
    graph_.subgraphs.push_back(read_subgraph(node, id, file, std::move(local)));
    match_interfaces(node, graph_.subgraphs.back(), Kind::input, std::move(inputs));
    match_interfaces(node, graph_.subgraphs.back(), Kind::output, std::move(outputs));
  }

  Graph read_subgraph(xml_node node, const std::string& id, const std::string& file, Values given) {
    std::error_code error;
    const std::string path = fs::canonical(project_.home / file, error).string();
    if (error) {
      document_.fail(node, fmt::format("subgraph '{}' needs {}: {}", id,
                                       (project_.home / file).string(), error.message()));
    }
    if (std::ranges::find(project_.open, path) != project_.open.end())
      document_.fail(node,
                     fmt::format("the hierarchy is cyclic: {} contains itself as '{}'", file, id));
    if (project_.open.size() == most_levels)
      document_.fail(node,
                     fmt::format("the hierarchy exceeds the limit of {} levels", most_levels));
    project_.open.push_back(path);
    Graph inner = LevelReader(project_, project_.documents.try_emplace(path, path).first->second,
                              instance_.empty() ? id : instance_ + '/' + id, std::move(given))
                      .read();
    project_.open.pop_back();
    return inner;
  }

  void match_interfaces(xml_node node, const Graph& inner, Kind kind, Values ports) const {
    const bool is_input = kind == Kind::input;
    const char* const side = is_input ? "input" : "output";
    for (const Fifo& fifo : inner.fifos) {
      const Actor& end = inner.actors[is_input ? fifo.source : fifo.target];
      if (end.kind != kind) continue;
      const Count rate = is_input ? fifo.produced : fifo.consumed;
      const auto port = ports.find(end.name);
      if (port == ports.end()) {
        document_.fail(node, fmt::format("there is no {} port for the interface '{}' of {}", side,
                                         end.name, inner.place));
      }
      if (port->second != rate) {
        document_.fail(node,
                       fmt::format("port '{}' has the rate {} here and {} in {}; make them equal",
                                   end.name, port->second, rate, inner.place));
      }
      ports.erase(port);
    }
    if (!ports.empty()) {
      document_.fail(node, fmt::format("{} port '{}' has no interface in {}", side,
                                       ports.begin()->first, inner.place));
    }
  }

  void read_fifo(xml_node edge) {
    Fifo& fifo = builder_.connect(edge, {"source", "sourceport", "target", "targetport"});
    fifo.type = trim(edge.attribute("type").value());
    if (!edge.find_child_by_attribute("data", "key", "delay")) return;
    const std::string id = data_of(edge, "delay");
    const xml_node delay = find_node(id);
    if (kind_of(delay) != "delay")
      document_.fail(edge, fmt::format("there is no delay node '{}'", id));
    fifo.delay = tokens_of(delay, {});
  }

  Project& project_;
  const Document& document_;
  std::string instance_;  // Empty for the top graph.
  Values given_;
  Graph graph_;
  GraphBuilder builder_;
  std::map<std::string, xml_node> nodes_;
  std::vector<std::string> parameter_names_;
  std::map<std::string, std::map<std::string, std::string>> aliases_;  // Node, port, parameter.
  std::vector<std::string> pending_;  // The parameters that are being evaluated.
};

// The folder that holds Algo/, or else the file's own.
fs::path home_of(const fs::path& file) {
  for (fs::path folder = file.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
    if (folder.filename() == "Algo") return folder.parent_path();
  }
  return file.parent_path();
}

}  // namespace

Graph read_preesm(const Document& document, const Values& overrides) {
  const fs::path file = fs::canonical(document.path());
  Project project{.home = home_of(file), .open = {file.string()}};
  return LevelReader(project, document, "", overrides).read();
}

}  // namespace fringe::dataflow
