// How a command that does real work is told its variant and settings.
#pragma once

#include <string>

#include "harness/sweep/sweep.hpp"

namespace fringe {

struct VariantRequest {
  struct Chosen {
    std::string variant;
    Axes tuned;  // The command's defaults yield to these, and these to its other options.
    Axes given;
  };

  // `method` is empty for a kernel that has none. Throws InputError.
  Chosen for_kernel(const std::string& kernel, const Registry& registry,
                    const std::string& method = {}) const;

  std::string variant;
  std::string tuned_file;
  std::vector<std::string> assignments;
};

// The later ones win.
Axes joined(std::initializer_list<Axes> lists);

}  // namespace fringe
