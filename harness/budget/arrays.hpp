// The large arrays of this process.
#pragma once

#include <vector>

#include "harness/budget/code_cache.hpp"

namespace fringe::budget {

// Every mapped Buffer, and every block from malloc() of 32 KiB or more, in ascending order.
// REQUIRES: no other thread allocates meanwhile.
std::vector<AddressRange> large_arrays();

double resident_bytes_of(AddressRange array);

}  // namespace fringe::budget
