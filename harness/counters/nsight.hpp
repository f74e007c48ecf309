// A GPU's hardware counters, from one more pass under Nsight Compute.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "fringe/kernel.hpp"

namespace fringe {

// The command that profiles the kernels inside gpu::timed(), and writes to `log`.
std::vector<std::string> nsight_words(const std::filesystem::path& log);

// Sums over the kernels in `log`. What it does not hold gets no value, and as its reason the
// profiler's own error, or else `failure`.
std::vector<Counter> nsight_counters(std::string_view log, const std::string& failure);

}  // namespace fringe
