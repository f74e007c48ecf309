// The pipeline behind `image` and the kernel `imaging`: read, grid, make Hermitian, transform,
// write.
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
  std::array<double, 2> centre_deg{};          // For FITS.
};

// Collective. The ranks part once the grid is summed, and rank 0 writes and prints the results.
// Throws InputError, and then leaves no output.
void run_imaging(const Job& job, const ImagingOptions& options, const Topology& topology);

struct ImagingAccount {
  std::uint64_t visibilities = 0;
  double executed_flops = 0;  // Of gridding and the transform.
  double read_s = 0;
  double prepare_s = 0;
  double grid_s = 0;
  // The threads write rows as they transform them, so these two share that phase by thread time.
  double fft_s = 0;
  double write_s = 0;
};

// As run_imaging(), in one process, but gives the results instead of printing them.
ImagingAccount account_imaging(const Job& job, const ImagingOptions& options,
                               const Topology& topology);

}  // namespace fringe::cli
