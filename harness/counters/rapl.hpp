// Energy from the RAPL zones of Linux's powercap folder.
#pragma once

#include <chrono>
#include <filesystem>

#include "harness/counters/meter.hpp"

namespace fringe {

std::optional<std::string> why_no_rapl(const std::filesystem::path& powercap);

// Collective. While it counts it also reads the zones every `poll`, so that no wrap goes unseen.
std::unique_ptr<Meter> rapl_meter(const std::filesystem::path& powercap,
                                  std::chrono::milliseconds poll = std::chrono::seconds(2));

}  // namespace fringe
