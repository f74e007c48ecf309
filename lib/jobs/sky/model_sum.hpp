// The sum behind `predict --model`: an image at a file's coordinates, a batch at a time.
#pragma once

#include "formats/model_image.hpp"
#include "jobs/job.hpp"
#include "model/polarisations.hpp"

namespace fringe::jobs {

struct ModelScene {
  ModelImage model;
  SkyPosition centre;  // The file's, which may differ from the model's.
  Polarisations polarisations;
  double epsilon = 0;
};

// Writes the polarisations of each visibility to `values`, in the source's order. `imager` changes
// to double where float cannot serve. Throws InputError.
void predict_model(const ModelScene& scene, const VisibilitySource& source, Choice& imager,
                   const File& values);

}  // namespace fringe::jobs
