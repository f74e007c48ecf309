// What a record says of a variant that runs on a GPU, beside its kernel time.
#pragma once

#include <vector>

#include "fringe/kernel.hpp"
#include "support/gpu.hpp"

namespace fringe {

// Runs `trial` some more, and leaves its output void. `prepared` is the ledger after prepare().
// REQUIRES: the variant books kernel time.
std::vector<Counter> gpu_counters(Trial& trial, const gpu::Ledger& prepared);

}  // namespace fringe
