// Takes the place of xml/ in a build without pugixml or muparser.
#include "dataflow/graph.hpp"

namespace fringe::dataflow {

Graph read_graph(const std::string& path, const Values&) {
  throw InputError(path +
                   ": this build reads no graphs; install pugixml and muparser (libpugixml-dev and "
                   "libmuparser-dev) and build again");
}

}  // namespace fringe::dataflow
