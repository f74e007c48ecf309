// The instruction sets that inner loops are compiled for. One is chosen at run time.
#pragma once

#include <string_view>
#include <vector>

namespace fringe {

enum class Isa { baseline, avx2, avx512, neon };

std::string_view name_of(Isa isa);
// REQUIRES: `name` is a name that name_of() returns, as the parameter `isa` always is.
Isa isa_named(std::string_view name);
// The sets that this processor runs, slowest first. Never empty.
const std::vector<Isa>& host_isas();

}  // namespace fringe
