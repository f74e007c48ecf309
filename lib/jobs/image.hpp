// The SOW's job, behind the raw outputs of `image` and the kernel `imaging`: read, grid, make
// Hermitian, transform, write.
#pragma once

#include "jobs/data_files.hpp"
#include "jobs/phase_log.hpp"

namespace fringe::jobs {

struct ImageJob : GridInputs {
  fs::path grid;  // An empty output is not made.
  fs::path image;
  std::size_t batch = 0;  // Visibilities. With 0, all if they fit in memory.
  bool quick = false;
  bool force = false;  // Replace an output of another kind.
  bool dense_fft = false;
  const VariantInfo* dense_variant = nullptr;  // In place of FFTW's dense transform.
};

struct ImageAccount : GridAccount {
  std::size_t tiles = 0;
  std::size_t batches = 0;
  double transform_flops = 0;
  double read_s = 0;
  double prepare_s = 0;
  double grid_s = 0;
  // The threads write rows as they transform them, so these two share that phase by thread time.
  double fft_s = 0;
  double write_s = 0;
};

// Collective. The ranks part once the grid is summed, and only rank 0 writes the results and gets
// an account. Throws InputError, and then leaves no output.
std::optional<ImageAccount> make_image(const ImageJob& job, const Choice& gridder,
                                       Observer& observer);

}  // namespace fringe::jobs
