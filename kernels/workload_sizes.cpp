#include "support/workload_sizes.hpp"

namespace fringe {
namespace {

// Each is the length of the kernel's stream of work, so tables and blocks keep their sizes.
const bool has_sizes = [] {
  workload_sizes().insert({{"correlator", {"blocks"}},
                           {"degridding", {"stations", 2}},
                           {"gridding", {"stations", 2}},
                           {"psv", {"rows"}},
                           {"streaming", {"times"}},
                           {"xengine", {"spectra"}}});
  return true;
}();

}  // namespace
}  // namespace fringe
