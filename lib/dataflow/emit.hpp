// Writes a plan as the source of a program.
#pragma once

#include <filesystem>

#include "dataflow/run.hpp"

namespace fringe::dataflow {

// `prefix` is where its CMake file looks for the library first. Replaces only files that it wrote.
// Throws InputError.
void emit(const Plan& plan, const planned::Program& program, const std::filesystem::path& prefix,
          const std::filesystem::path& folder);

}  // namespace fringe::dataflow
