// The one rule for what a command may replace.
#pragma once

#include <functional>
#include <vector>

#include "support/files.hpp"

namespace fringe {

struct Output {
  fs::path path;     // Empty if it is not asked for.
  std::string kind;  // Such as "a file from `correlate`".
  // Whether an existing file is of that kind. It may throw InputError for one that is not.
  std::function<bool(const fs::path&)> is_own;
};

// Throws InputError if an output is named twice or is one of `inputs`, by any name. Unless `force`,
// also if it would replace a file that is read-only, or is neither empty nor of its own kind.
void check_outputs(const std::vector<Output>& outputs, const std::vector<fs::path>& inputs,
                   bool force);

}  // namespace fringe
