// The job behind the FITS and PNG outputs of `image`: a weighted dirty image in Jy per beam.
#pragma once

#include "jobs/phase_log.hpp"
#include "jobs/sky/observation_source.hpp"
#include "jobs/sky/plane_sum.hpp"
#include "model/imaging_weights.hpp"

namespace fringe::jobs {

struct SkyImageJob {
  ObservationRequest observation;
  // Its choice of baselines, `psf` and `clip` count. Its tables do only if there are A-kernels.
  GridInputs inputs;
  fs::path image;
  ImageFrame frame{};  // What is zero is chosen.
  Weighting weighting{};
  std::string stokes = "I";  // Letters that follow each other in IQUV.
  std::size_t batch = 0;     // Visibilities. With 0, a number that suits the image and the memory.
  bool quick = false;
  bool force = false;  // Replace an output of another kind.
};

struct SkyImageAccount : GridAccount {
  struct Plane {
    DataSummary data;
    std::size_t batches = 0;
    double peak_jy = 0;  // The pixel of the largest magnitude.
    std::optional<double> measured_error{};
  };

  ImageFrame frame;
  ImageHeader header;  // Its beam is that of the first plane.
  std::vector<Plane> planes;
  std::string precision;
  std::optional<double> epsilon;  // The user's own tables have none.
};

// Throws InputError unless the job may write its output.
void check_output(const SkyImageJob& job);
// Throws InputError, and then leaves no output. REQUIRES: this process is the only rank.
SkyImageAccount make_sky_image(const SkyImageJob& job, SkyMethod method, Observer& observer);

}  // namespace fringe::jobs
