// NVIDIA's shared libraries are loaded when first used, so that the program starts without them.
#pragma once

#include <string>

namespace fringe::gpu {

// Looks for `library`, such as "libcufft.so.12", where the loader does and then in the toolkit that
// built the program. Throws std::runtime_error if it or its function `name` is missing.
void* library_symbol(const std::string& library, const char* name);

template <class Function>
Function* library_function(const std::string& library, const char* name) {
  return reinterpret_cast<Function*>(library_symbol(library, name));
}

}  // namespace fringe::gpu
