#pragma once

#include "model/visibilities.hpp"

namespace fringe {

// The same rows, one to a block, in the order in which a correlator would deliver them. Reading
// holds them all in memory. REQUIRES: `source` gives labels.
VisibilitySource in_time_order(const VisibilitySource& source);

}  // namespace fringe
