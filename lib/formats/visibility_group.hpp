// Reads the datasets of one baseline, or of a whole quick file.
#pragma once

#include "formats/visibility_columns.hpp"

namespace fringe {

// `block` is only room to work in. Throws InputError.
void read_group(const hdf5::Group& group, std::optional<BaselineName> baseline,
                const GroupReading& options, VisibilityBlock& block, const BlockVisitor& visit);

}  // namespace fringe
