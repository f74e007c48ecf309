// What the readers of both formats share.
#pragma once

#include <pugixml.hpp>
#include <string_view>

#include "dataflow/graph.hpp"

namespace fringe::dataflow {

// An XML file whose errors name the line.
class Document {
 public:
  explicit Document(std::string path);

  const std::string& path() const { return path_; }
  pugi::xml_node root() const { return xml_.document_element(); }
  [[noreturn]] void fail(pugi::xml_node node, const std::string& message) const;
  // These fail if the attribute or the child is missing.
  std::string text(pugi::xml_node node, const char* attribute) const;
  Count count(pugi::xml_node node, const char* attribute) const;
  pugi::xml_node only_child(pugi::xml_node node, const char* name) const;

 private:
  [[noreturn]] void fail_at(std::ptrdiff_t offset, const std::string& message) const;

  std::string path_, text_;
  pugi::xml_document xml_;
};

// The actors and FIFOs of all levels so far.
struct Size {
  std::size_t actors = 0, fifos = 0;
};

// Fills one level, and checks that each port has exactly one FIFO.
class GraphBuilder {
 public:
  GraphBuilder(const Document& document, Graph& graph, Size& size)
      : document_(document), graph_(graph), size_(size) {}

  void add_actor(pugi::xml_node node, Actor actor);
  // To the last actor.
  void add_port(pugi::xml_node node, bool is_output, Count rate);
  // `ends` names the attributes with the source, its port, the target and its port.
  Fifo& connect(pugi::xml_node node, const std::vector<const char*>& ends);
  std::size_t actor(pugi::xml_node node, const char* attribute) const;
  void finish() const;

 private:
  struct Port {
    pugi::xml_node node;
    bool is_output;
    Count rate;
    bool is_connected = false;
  };
  Count claim(pugi::xml_node node, std::size_t owner, const std::string& name, bool is_output);

  const Document& document_;
  Graph& graph_;
  Size& size_;
  std::map<std::string, std::size_t> actors_;
  std::vector<std::map<std::string, Port>> ports_;
};

Graph read_preesm(const Document& document, const Values& overrides);

}  // namespace fringe::dataflow
