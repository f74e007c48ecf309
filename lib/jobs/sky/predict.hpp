// The job behind `predict`: a copy of an observation whose values come from a model of the sky.
#pragma once

#include "jobs/job.hpp"
#include "jobs/sky/observation_source.hpp"

namespace fringe::jobs {

struct PredictJob {
  ObservationRequest observation;
  std::string sky, model;  // Exactly one: a list of sources, or an image.
  std::string out;
  std::string feeds;  // Empty for those that the labels name, or else linear ones.
  // Only with a list of sources.
  std::string jones;
  bool smears = false;  // With the file's own widths, where the next two give none.
  std::optional<double> integration_s, channel_width_hz;
  std::optional<double> epsilon;  // Only with an image.
  bool force = false;             // Replace an output of another kind.
};

struct Predicted {
  std::uint64_t visibilities = 0;
  std::string origin;  // Such as "3 sources".
  Polarisations polarisations;
};

// `predictor` is a variant of psv or, for an image, of wide-field. Throws InputError, and then
// leaves no output.
Predicted predict(const PredictJob& job, Choice predictor, Observer& observer);

}  // namespace fringe::jobs
