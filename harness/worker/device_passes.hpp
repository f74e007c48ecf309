// What a record says of a variant that runs on a device, beside its kernel time.
#pragma once

#include <vector>

#include "device/device.hpp"
#include "fringe/kernel.hpp"

namespace fringe {

// Runs `trial` some more, and leaves its output void. `prepared` is the ledger after prepare().
// REQUIRES: the variant adds kernel time to the ledger.
std::vector<Counter> device_counters(Trial& trial, Device& device, const Ledger& prepared);

}  // namespace fringe
