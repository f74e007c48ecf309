// The parameters that every kernel has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fringe/kernel.hpp"
#include "harness/machine/topology.hpp"

namespace fringe {

const std::vector<Parameter>& common_parameters();

// The parameter that a distributed variant has too.
Parameter ranks_parameter();
// 1 for any other variant.
int ranks_of(const Settings& settings);
// `threads` on each rank.
int threads_in_all(const Settings& settings);

// Parameter::accept(), and then words such as threads = "all" become what they mean on this
// machine.
Value accept_here(const Parameter& parameter, const Value& given, const Topology& topology);

// Why `variant` cannot run with these settings on this machine, if it cannot.
std::optional<std::string> why_unavailable(const VariantInfo& variant, const Settings& settings);

}  // namespace fringe
