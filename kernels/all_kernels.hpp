#pragma once

#include "kernels/gridding/inputs.hpp"

namespace fringe {

// Adds every kernel of the tree, which must come before their variants.
void add_kernels(Registry& registry, const gridding::FileReaders& readers);

}  // namespace fringe
