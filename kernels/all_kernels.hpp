#pragma once

#include "fringe/registry.hpp"

namespace fringe {

// Every kernel and variant of the tree. Variants may keep references to it, so it is never moved.
std::unique_ptr<Registry> builtin_registry();

}  // namespace fringe
