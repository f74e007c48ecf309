// Which parameter makes a kernel's generated workload smaller, for tools too slow for the whole.
#pragma once

#include <map>
#include <string>

namespace fringe {

struct WorkloadSize {
  std::string parameter;  // An integer.
  double exponent = 1;    // The flops grow roughly as this power of it.
};

// By the kernel's name.
inline std::map<std::string, WorkloadSize>& workload_sizes() {
  static std::map<std::string, WorkloadSize> sizes;
  return sizes;
}

}  // namespace fringe
