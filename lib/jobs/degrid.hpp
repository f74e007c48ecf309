// The job behind `degrid`: a copy of a visibility file whose values are read off a grid.
#pragma once

#include "jobs/data_files.hpp"
#include "jobs/phase_log.hpp"

namespace fringe::jobs {

// `grid` is as ImageJob::grid. It holds `batch` visibilities at a time, or with 0 a number that
// suits. Values that cannot be computed are NaN, and the account leaves them out. Throws
// InputError, and then leaves no output.
GridAccount degrid(GridInputs inputs, const fs::path& grid, const fs::path& out, std::size_t batch,
                   bool force, const Choice& degridder, Observer& observer);

}  // namespace fringe::jobs
