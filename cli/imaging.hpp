// The pipeline behind `image`: read, grid, make Hermitian, transform, write.
#pragma once

#include "cli/job.hpp"

namespace fringe::cli {

struct ImagingOptions {
  std::filesystem::path grid;  // An empty output is not made.
  std::filesystem::path image;
  std::size_t batch = 0;  // Visibilities. With 0, all if they fit in memory.
  bool quick = false;
  bool dense_fft = false;
  const VariantInfo* dense_variant = nullptr;  // In place of FFTW's dense transform.
};

// Collective. The ranks part once the grid is summed, and rank 0 writes and prints the results.
// Throws InputError, and then leaves no output.
void run_imaging(const Job& job, const ImagingOptions& options, const Topology& topology);

}  // namespace fringe::cli
