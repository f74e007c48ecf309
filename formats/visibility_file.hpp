// The SOW's visibility files: a group for each baseline, or the "quick" form with a row for each.
#pragma once

#include <array>
#include <filesystem>

#include "model/visibilities.hpp"

namespace fringe {

struct ReadOptions {
  int processes = 1;
  // Also read times and antennas. Without them a file of small groups reads much faster.
  bool labels = true;
  // Only the first time and channel of each baseline.
  bool quick = false;
};

// Checks at once that the file opens. Reading throws InputError at the first fault.
VisibilitySource open_visibilities(const std::filesystem::path& path, ReadOptions options);

// REQUIRES: one labelled block for each baseline, ordered by antenna1.
void write_visibilities(const VisibilitySource& source, const std::filesystem::path& path,
                        std::array<double, 2> phase_centre_deg);

// Writes a quick file. REQUIRES: `rows` is labelled.
void write_quick_visibilities(const VisibilityBlock& rows, const std::filesystem::path& path,
                              std::array<double, 2> phase_centre_deg);

}  // namespace fringe
