// Hands a command over to the Python package in analysis/.
#pragma once

#include <string>
#include <vector>

namespace fringe::cli {

enum class Plots { no, yes };  // Plots need matplotlib and Jinja2, and the rest only Python.

// Replaces this process with main(arguments) of `module`, such as analysis.report, which returns
// the exit status. FRINGEBENCH_PROGRAM then names this program. Throws InputError if no Python will
// do.
[[noreturn]] void hand_over(const std::string& module, const std::vector<std::string>& arguments,
                            Plots plots);

}  // namespace fringe::cli
