// Running other programs, without a shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace fringe {

// The program of that name on the PATH.
std::optional<fs::path> find_program(const std::string& name);

// For exec(). It points into `words`.
std::vector<char*> argv_of(std::vector<std::string>& words);

struct ProgramOutput {
  std::string output;
  std::string errors;
  std::string failure;  // Why it did not start, or what it said before it failed. Empty on success.
};

// Runs a program from the PATH to its end, in the C locale if `in_c_locale`.
ProgramOutput run_program(std::vector<std::string> words, const std::string& input = {},
                          bool in_c_locale = true);

// Its standard output. Throws InputError if it is missing or fails.
std::string output_of(const std::vector<std::string>& words, const std::string& input = {});

struct FoundPython {
  std::string name;
  std::string output;  // Of `script`.
};
// The first Python 3.11 or later that has `packages`, or the one in FRINGEBENCH_PYTHON. It runs
// `script` too. Throws InputError, which says that `user` needs one.
FoundPython find_python(const std::string& user, const std::vector<std::string>& packages,
                        const std::string& script = {});

}  // namespace fringe
