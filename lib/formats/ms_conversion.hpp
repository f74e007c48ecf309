// From a Measurement Set to the SOW's visibility file. docs/observations.md has the rules.
#pragma once

#include "formats/ms_selection.hpp"
#include "support/files.hpp"

namespace fringe::ms {

struct Converted {
  ObservationInfo info;
  std::uint64_t baselines = 0;
  std::uint64_t rows = 0;
  // Of the first polarisation.
  std::uint64_t values = 0;
  std::uint64_t usable = 0;
  std::uint64_t autocorrelations_left_out = 0;
  std::vector<std::string> warnings;
};

// Throws InputError, also if no value is usable, and then leaves no output.
Converted convert(const fs::path& set, const Request& request, const fs::path& output);

}  // namespace fringe::ms
