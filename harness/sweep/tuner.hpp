// `tune`: measures the points that the search asks for, and saves its choice as a sweep file.
#pragma once

#include "fringe/registry.hpp"

namespace fringe {

struct TuneRequest {
  std::string kernel, data, out;
  std::vector<std::string> variants, assignments;
  double budget_s = 60;
  std::optional<double> max_error;
  bool counts_preparation = false;
  bool force = false;                          // Replace an output of another kind.
  std::vector<std::filesystem::path> plugins;  // Loaded already.
};

// Returns the table of the finalists. Throws InputError.
std::string tune(const TuneRequest& request, const Registry& registry);

}  // namespace fringe
