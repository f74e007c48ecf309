// Each kind of output, and how an existing file is known to be one. Releases left no mark in most
// of them, and the snapshot's checksums must stay the same, so their contents tell.
#pragma once

#include "formats/sky_image_file.hpp"
#include "support/outputs.hpp"

namespace fringe::own {

Output grid(const fs::path& path, int side);
Output image(const fs::path& path, int side);
Output sky_image(const fs::path& path, const ImageFrame& frame);  // FITS or PNG, by its name.
Output correlation(const fs::path& path);
Output planned_result(const fs::path& path);
Output conversion(const fs::path& path);
Output packed_conversion(const fs::path& path, const fs::path& original);
Output snapshot_visibilities(const fs::path& path);
Output w_kernels(const fs::path& path);
Output a_kernels(const fs::path& path);
// From `degrid` or `predict`.
Output model(const fs::path& path, const fs::path& original);

// check_outputs(), where the files that an HDF5 input links to are inputs too.
void check(const std::vector<Output>& outputs, std::vector<fs::path> inputs, bool force);

}  // namespace fringe::own
