#pragma once

#include "fringe/registry.hpp"

namespace fringe {

// Loads a shared library and runs its entry point, or runs a Python file. Throws InputError if it
// is no plug-in of this version.
void load_plugin(Registry& registry, const std::filesystem::path& path);

// The file that a variant was loaded from. Nothing for the program's own.
std::optional<std::filesystem::path> plugin_of(const VariantInfo& variant);

}  // namespace fringe
