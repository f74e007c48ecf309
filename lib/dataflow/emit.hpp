// Writes a plan as the source of a program.
#pragma once

#include "dataflow/run.hpp"

namespace fringe::dataflow {

// Its CMake file looks in this installation first. Replaces only files that it wrote. Throws
// InputError.
void emit(const Plan& plan, const planned::Program& program, const fs::path& folder, bool force);

}  // namespace fringe::dataflow
