#pragma once

#include <unistd.h>

#include <cstdlib>

#include "support/text.hpp"

namespace fringe {

// What blocks are sized for: a core's second-level cache, or 0 if the system does not give it.
// FRINGE_L2_BYTES overrules the processor, whose place a simulator may have taken.
inline long l2_cache_bytes() {
  const char* stated = std::getenv("FRINGE_L2_BYTES");
  const double bytes = stated != nullptr ? parse_number(stated).value_or(0) : 0;
  return bytes >= 4096 && bytes <= 1 << 30 ? static_cast<long>(bytes)
                                           : sysconf(_SC_LEVEL2_CACHE_SIZE);
}

}  // namespace fringe
