// The options with which a command that does real work is told its variant and settings.
#pragma once

#include "cli/command.hpp"
#include "harness/sweep.hpp"

namespace fringe::cli {

class VariantChoice {
 public:
  struct Chosen {
    std::string variant;
    Axes tuned;  // The command's defaults yield to these, and these to its other options.
    Axes given;
  };

  void declare(Options& options, const std::string& variant_help);
  // `method` is empty for a kernel that has none. Throws InputError.
  Chosen for_kernel(const std::string& kernel, const Registry& registry,
                    const std::string& method = {}) const;

 private:
  std::string variant_;
  std::string tuned_;
  std::vector<std::string> assignments_;
};

// The later ones win.
Axes joined(std::initializer_list<Axes> lists);

}  // namespace fringe::cli
