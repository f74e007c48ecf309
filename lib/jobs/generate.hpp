// The jobs behind `generate`. Both throw InputError.
#pragma once

#include <optional>

#include "formats/visibility_file.hpp"
#include "jobs/job.hpp"
#include "kernels/uv/sizing.hpp"
#include "model/snapshot.hpp"

namespace fringe::jobs {

// Writes vis.h5, quick.h5, wkern.h5 and akern.h5 into `folder`. Without a layout file the array is
// like SKA1-Low.
Snapshot generate_snapshot(const fs::path& folder, const std::string& layout,
                           std::optional<int> stations, FileLayout file_layout, bool force,
                           Observer& observer);

// What is not given is chosen to suit the visibilities.
struct WKernelJob {
  std::string visibilities;
  std::optional<double> theta;
  std::optional<int> support, oversampling;
};

struct GeneratedWKernels {
  fs::path file;
  uv::Reach reach;
  uv::Sizing sizing;
  int oversampling = 0;
};

// `out` is a file, a folder, or empty for the visibilities' folder.
GeneratedWKernels generate_w_kernels(const WKernelJob& job, const std::string& out, bool force,
                                     Observer& observer);

}  // namespace fringe::jobs
