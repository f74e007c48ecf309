// The tasks that run in a process of their own.
#pragma once

#include "fringe/registry.hpp"

namespace fringe {

// Serves the request that ask_worker() sent, and returns the exit status. `mailbox` is the
// argument after `worker`, if there is one.
int run_worker(Registry& registry, const std::string& mailbox);

// Of the files in a folder of inputs that its own checksum leaves out.
std::string derived_checksum(const std::filesystem::path& inputs);

}  // namespace fringe
