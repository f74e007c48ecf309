// The sum behind `predict --sky`: a list of sources at a file's coordinates, in bounded memory.
#pragma once

#include "formats/jones_file.hpp"
#include "fringe/psv.hpp"
#include "jobs/job.hpp"
#include "model/polarisations.hpp"
#include "model/sky.hpp"

namespace fringe::jobs {

// What is the same for every row.
struct Scene {
  Sky sky;
  PsvProblem::Feeds feeds = PsvProblem::Feeds::linear;
  Polarisations polarisations;  // To be written: correlations of those feeds, or Stokes parameters.
  // With 0 there is no smearing, and with nothing it takes the blocks' own.
  std::optional<double> integration_s = 0;
  std::optional<double> channel_width_hz = 0;
  SkyPosition centre{};
  std::optional<JonesTable> jones{};
};

// Writes the polarisations of each visibility to `values`, in the source's order. Throws
// InputError.
void predict_sources(const Scene& scene, const VisibilitySource& source, const Choice& predictor,
                     const File& values);

}  // namespace fringe::jobs
