#include "dataflow/xml/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

constexpr std::size_t most_file_bytes = 16 << 20;
constexpr std::size_t most_attribute_bytes = 4096;

// Only the first processor that claims to be the default counts; without a claim, the first.
void read_sdf3_times(const Document& document, pugi::xml_node properties,
                     const GraphBuilder& builder, Graph& graph) {
  for (const pugi::xml_node node : properties.children("actorProperties")) {
    Actor& actor = graph.actors[builder.actor(node, "actor")];
    pugi::xml_node processor = node.find_child_by_attribute("processor", "default", "true");
    if (!processor) processor = node.child("processor");
    const pugi::xml_node time = processor.child("executionTime");
    if (!time) continue;
    if (actor.time) document.fail(node, fmt::format("'{}' has two times; remove one", actor.name));
    actor.time = document.count(time, "time");
  }
}

void read_sdf3_sizes(const Document& document, pugi::xml_node properties, Graph& graph) {
  std::map<std::string, Fifo*> channels;
  for (Fifo& fifo : graph.fifos) {
    if (!channels.emplace(fifo.name, &fifo).second) {
      throw InputError(
          fmt::format("{}: two channels are named '{}'; rename one", graph.place, fifo.name));
    }
  }
  for (const pugi::xml_node node : properties.children("channelProperties")) {
    const std::string name = document.text(node, "channel");
    if (!channels.contains(name))
      document.fail(node, fmt::format("there is no channel '{}'", name));
    if (const pugi::xml_node size = node.child("tokenSize"))
      channels[name]->token_bytes = document.count(size, "sz");
  }
}

Graph read_sdf3(const Document& document) {
  const std::string type = document.text(document.root(), "type");
  if (type != "sdf")
    document.fail(document.root(), fmt::format("the graph's type is '{}'; give an 'sdf'", type));
  const pugi::xml_node application = document.only_child(document.root(), "applicationGraph");
  const pugi::xml_node sdf = document.only_child(application, "sdf");
  Graph graph{document.path()};
  Size size;
  GraphBuilder builder(document, graph, size);
  for (const pugi::xml_node node : sdf.children()) {
    const std::string_view element = node.name();
    if (element == "channel" || node.type() != pugi::node_element) continue;
    if (element != "actor")
      document.fail(node, unknown_name("element", element, {"actor", "channel"}));
    builder.add_actor(node, {document.text(node, "name")});
    for (const pugi::xml_node port : node.children("port")) {
      const std::string direction = document.text(port, "type");
      if (direction != "in" && direction != "out")
        document.fail(port, unknown_name("port type", direction, {"in", "out"}));
      builder.add_port(port, direction == "out", document.count(port, "rate"));
    }
  }
  for (const pugi::xml_node node : sdf.children("channel")) {
    Fifo& fifo = builder.connect(node, {"srcActor", "srcPort", "dstActor", "dstPort"});
    fifo.name = document.text(node, "name");
    if (node.attribute("initialTokens")) fifo.delay = document.count(node, "initialTokens");
  }
  builder.finish();
  read_sdf3_times(document, application.child("sdfProperties"), builder, graph);
  read_sdf3_sizes(document, application.child("sdfProperties"), graph);
  return graph;
}

}  // namespace

Document::Document(std::string path)
    : path_(std::move(path)), text_(read_text(path_, most_file_bytes)) {
  const pugi::xml_parse_result result =
      xml_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) fail_at(result.offset, fmt::format("malformed XML: {}", result.description()));
  if (root().next_sibling()) fail(root().next_sibling(), "malformed XML: a second root element");
}

void Document::fail_at(std::ptrdiff_t offset, const std::string& message) const {
  const std::string_view before = std::string_view(text_).substr(0, offset);
  throw InputError(fmt::format("{}:{}: {}", path_, std::ranges::count(before, '\n') + 1, message));
}

void Document::fail(pugi::xml_node node, const std::string& message) const {
  fail_at(node.offset_debug(), message);
}

std::string Document::text(pugi::xml_node node, const char* attribute) const {
  const std::string_view value = trim(node.attribute(attribute).value());
  if (value.empty())
    fail(node, fmt::format("<{}> needs the attribute '{}'", node.name(), attribute));
  if (value.size() > most_attribute_bytes ||
      std::ranges::any_of(value, [](unsigned char letter) { return letter < ' '; })) {
    fail(node,
         fmt::format("'{}' must be one line of at most {} bytes", attribute, most_attribute_bytes));
  }
  return std::string(value);
}

Count Document::count(pugi::xml_node node, const char* attribute) const {
  const std::string word = text(node, attribute);
  const char* const end = word.data() + word.size();
  Count value = 0;
  const std::from_chars_result result = std::from_chars(word.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || value < 0)
    fail(node, fmt::format("{} is '{}'; give a whole number from 0 to 2^63 - 1", attribute, word));
  return value;
}

pugi::xml_node Document::only_child(pugi::xml_node node, const char* name) const {
  const pugi::xml_node child = node.child(name);
  if (!child || child.next_sibling(name))
    fail(node, fmt::format("<{}> must hold exactly one <{}>", node.name(), name));
  return child;
}

void GraphBuilder::add_actor(pugi::xml_node node, Actor actor) {
  if (++size_.actors > most_actors) {
    document_.fail(
        node, fmt::format("the graph exceeds the limit of {} actors and interfaces", most_actors));
  }
  if (!actors_.emplace(actor.name, graph_.actors.size()).second)
    document_.fail(node, fmt::format("two actors are named '{}'; rename one", actor.name));
  graph_.actors.push_back(std::move(actor));
  ports_.emplace_back();
}

void GraphBuilder::add_port(pugi::xml_node node, bool is_output, Count rate) {
  const std::string name = document_.text(node, "name");
  if (!ports_.back().emplace(name, Port{node, is_output, rate}).second) {
    document_.fail(node, fmt::format("'{}' has two ports named '{}'; rename one",
                                     graph_.actors.back().name, name));
  }
}

std::size_t GraphBuilder::actor(pugi::xml_node node, const char* attribute) const {
  const std::string name = document_.text(node, attribute);
  const auto found = actors_.find(name);
  if (found == actors_.end()) document_.fail(node, fmt::format("there is no actor '{}'", name));
  return found->second;
}

Count GraphBuilder::claim(pugi::xml_node node, std::size_t owner, const std::string& name,
                          bool is_output) {
  const std::string& owner_name = graph_.actors[owner].name;
  const auto found = ports_[owner].find(name);
  if (found == ports_[owner].end() || found->second.is_output != is_output) {
    document_.fail(node, fmt::format("'{}' has no {} port '{}'", owner_name,
                                     is_output ? "output" : "input", name));
  }
  if (found->second.is_connected) {
    document_.fail(node, fmt::format("port '{}' of '{}' has two FIFOs; give each a port of its own",
                                     name, owner_name));
  }
  found->second.is_connected = true;
  return found->second.rate;
}

Fifo& GraphBuilder::connect(pugi::xml_node node, const std::vector<const char*>& ends) {
  if (++size_.fifos > most_fifos)
    document_.fail(node, fmt::format("the graph exceeds the limit of {} FIFOs", most_fifos));
  Fifo& fifo = graph_.fifos.emplace_back();
  fifo.source = actor(node, ends[0]);
  fifo.source_port = document_.text(node, ends[1]);
  fifo.target = actor(node, ends[2]);
  fifo.target_port = document_.text(node, ends[3]);
  fifo.produced = claim(node, fifo.source, fifo.source_port, true);
  fifo.consumed = claim(node, fifo.target, fifo.target_port, false);
  fifo.name = fmt::format("{}.{} -> {}.{}", graph_.actors[fifo.source].name, fifo.source_port,
                          graph_.actors[fifo.target].name, fifo.target_port);
  return fifo;
}

void GraphBuilder::finish() const {
  if (graph_.actors.empty()) document_.fail(document_.root(), "the graph has no actors");
  for (std::size_t owner = 0; owner < ports_.size(); ++owner) {
    for (const auto& [name, port] : ports_[owner]) {
      if (port.is_connected) continue;
      document_.fail(port.node, fmt::format("port '{}' of '{}' has no FIFO; connect or remove it",
                                            name, graph_.actors[owner].name));
    }
  }
}

Graph read_graph(const std::string& path, const Values& overrides) {
  const Document document(path);
  const std::string_view root = document.root().name();
  if (root == "graphml") return read_preesm(document, overrides);
  if (root != "sdf3") {
    document.fail(document.root(),
                  fmt::format("<{}> starts no graph; give PREESM's <graphml> or <sdf3>", root));
  }
  if (!overrides.empty())
    throw InputError(path + ": an SDF3 graph has no parameters; leave out --set");
  return read_sdf3(document);
}

}  // namespace fringe::dataflow
