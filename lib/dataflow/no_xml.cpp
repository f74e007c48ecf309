// Takes the place of xml/ in a build without pugixml.
#include "dataflow/graph.hpp"

namespace fringe::dataflow {

Graph read_graph(const std::string& path, const Values&) {
  throw InputError(
      path + ": this build reads no graphs; install pugixml (libpugixml-dev) and build again");
}

}  // namespace fringe::dataflow
