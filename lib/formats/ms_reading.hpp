// Opens a Measurement Set, and reads it as a source of visibilities. Faults throw InputError.
#pragma once

#include "formats/ms_selection.hpp"
#include "model/visibilities.hpp"
#include "support/files.hpp"

namespace fringe::ms {

// Whether `path` is meant as a set, and not as a visibility file.
bool is_set(const fs::path& path);
// An output inside a set could replace one of its files.
void require_outside(const fs::path& set, const fs::path& output);

// Closes the set again on return, and puts its name before the message of any fault in `use`.
void with_set(const fs::path& path, const std::function<void(const MeasurementSet&)>& use);
Selection select(const fs::path& path, const Request& request);

// Its blocks have labels, weights and widths. `stokes` is I, Q, U or V.
VisibilitySource open_stokes(const fs::path& path, const Selection& selection, char stokes,
                             int processes);

}  // namespace fringe::ms
