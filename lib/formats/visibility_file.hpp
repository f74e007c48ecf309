// Visibility files: the SOW's with a group for each baseline, its "quick" form with a row for each,
// and the packed layout.
#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "formats/hdf5.hpp"
#include "model/observation_info.hpp"
#include "model/polarisations.hpp"
#include "support/files.hpp"

namespace fringe {

constexpr std::uint64_t max_channels = 1 << 20;  // Of one group.

struct ReadOptions {
  int processes = 1;
  // Also read times and antennas. Without them a file of small groups reads much faster. A quick
  // file gives its antennas anyway, if it has them.
  bool labels = true;
  // Only the first time and channel of each baseline.
  bool quick = false;
  bool values = true;  // If not, blocks come without.
  // Read only this one of so many parts. Each baseline belongs to one.
  int share = 0;
  int shares = 1;
  // The processes go on reading, while the caller is busy, until together they hold this much.
  std::size_t ahead_bytes = 0;
  // With I, Q, U or V, blocks hold that in place of the first polarisation, with its weights and,
  // where the file has them, times.
  char stokes = 0;
  bool widths = false;  // Also read channel widths and integration times, where there are any.
  // Blocks hold all polarisations with their weights, antennas, and any times. Not from a packed
  // file.
  bool as_stored = false;
};

// Checks at once that the file opens. Reading throws InputError at the first fault.
VisibilitySource open_visibilities(const std::filesystem::path& path, ReadOptions asked);

// Without labels. It is empty if the file has no visibilities.
VisibilityBlock read_first_block(const std::filesystem::path& path);

// copy_with_values() sets this attribute of the root.
constexpr const char* model_attribute = "fringebench_values";

// Makes `output` a copy of `original` with new values in the first polarisation. `supply` gives all
// `count` of them, a few at a time, in the order in which the file is read. No other file changes.
// Given `polarisations`, the copy has those, and all are new.
void copy_with_values(const std::filesystem::path& original, const OutputFile& output,
                      std::uint64_t count, const std::function<void(std::span<Complex>)>& supply,
                      const Polarisations& polarisations = {});

// The attribute `phasecentre`: right ascension and declination, or nothing. Throws InputError if
// the file's groups disagree on it.
std::vector<double> read_phase_centre_deg(const std::filesystem::path& path);

// Both leave out the centre, which each group holds.
ObservationInfo read_info(const std::filesystem::path& path);
void write_info(const hdf5::Group& top, const ObservationInfo& info);

// All of a baseline's group but its values and weights. REQUIRES: `block` is labelled.
void write_coordinates(const hdf5::Group& group, const VisibilityBlock& block,
                       const std::optional<std::array<double, 2>>& phase_centre_deg);

enum class FileLayout { groups, packed };

// REQUIRES: one labelled block for each baseline, ordered by antenna1.
void write_visibilities(const VisibilitySource& source, const std::filesystem::path& path,
                        std::array<double, 2> phase_centre_deg,
                        FileLayout layout = FileLayout::groups);

// Writes the data of a file of groups in the packed layout.
void pack_visibilities(const std::filesystem::path& original, const std::filesystem::path& path,
                       int processes);

// Writes a quick file. REQUIRES: `rows` is labelled.
void write_quick_visibilities(const VisibilityBlock& rows, const std::filesystem::path& path,
                              std::array<double, 2> phase_centre_deg);

}  // namespace fringe
