// Sweeps as TOML. docs/sweeps.md describes the format.
#pragma once

#include <map>

#include "harness/sweep/sweep.hpp"

namespace fringe {

// What a result folder's sweep.toml holds beside the sweep, in the table [resolved].
struct Resolution {
  std::string identity;  // Equal for sweeps of the same points and data.
  std::map<std::string, std::string> data_checksums;   // By file name.
  std::map<std::string, std::string> input_checksums;  // By the parameters that decide the inputs.
};

// Throws InputError with the line of any fault. A data folder is found relative to the file.
Sweep read_sweep(const std::filesystem::path& path);
// The identity is empty if the file has no [resolved].
Resolution read_resolution(const std::filesystem::path& path);

// A file that read_sweep() turns into the same points, with [resolved] if there is an identity.
// REQUIRES: `sweep` is resolved.
std::string sweep_text(const Sweep& sweep, const Resolution& resolution, const Registry& registry);

}  // namespace fringe
