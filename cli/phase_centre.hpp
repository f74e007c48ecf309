#pragma once

#include <array>
#include <string>

#include "cli/command.hpp"

namespace fringe::cli {

// The option --centre, and what stands in for it.
class PhaseCentre {
 public:
  void declare(Options& options);
  // Right ascension and declination. Throws InputError if neither the option nor the file has them.
  std::array<double, 2> degrees_for(const std::filesystem::path& visibilities) const;

 private:
  std::string given_;
};

}  // namespace fringe::cli
