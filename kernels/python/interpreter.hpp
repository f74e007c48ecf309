// The user's Python, inside this process, so that its time, threads and memory are the worker's.
#pragma once

#include <nlohmann/json.hpp>

namespace fringe::python {

// Hands a request to python/fringebench/embedded.py, and starts the interpreter if need be. Throws
// Unsuited if the variant raised that, and InputError for any other exception.
nlohmann::json ask(const nlohmann::json& request);

}  // namespace fringe::python
