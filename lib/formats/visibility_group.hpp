// Reads the datasets of one baseline, or of a whole quick file.
#pragma once

#include <optional>

#include "formats/visibility_file.hpp"

namespace fringe {

constexpr std::uint64_t block_visibilities = 1 << 20;

// The names of a group and of the one above it.
struct BaselineName {
  double antenna1;
  double antenna2;
};

// What is asked, and what the file says of all its groups.
struct GroupReading : ReadOptions {
  Polarisations polarisations{};
  bool has_only_first = false;  // The other polarisations are left over from before `degrid`.
};

// `block` is only room to work in. Throws InputError.
void read_group(const hdf5::Group& group, std::optional<BaselineName> baseline,
                const GroupReading& options, VisibilityBlock& block, const BlockVisitor& visit);

}  // namespace fringe
