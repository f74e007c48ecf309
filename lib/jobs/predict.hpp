// The job behind `predict`: a copy of a visibility file whose values come from a sky model.
#pragma once

#include "jobs/job.hpp"

namespace fringe::jobs {

struct PredictJob {
  std::string visibilities, sky, out;
  std::string jones;   // Optional.
  std::string centre;  // "RA_DEG,DEC_DEG", or empty for the file's.
  std::string feeds = "linear";
  double integration_s = 0;
  double channel_width_hz = 0;
  bool force = false;  // Replace an output of another kind.
};

struct Predicted {
  std::uint64_t visibilities = 0;
  std::size_t sources = 0;
};

// Throws InputError, and then leaves no output.
Predicted predict(const PredictJob& job, const Choice& predictor, Observer& observer);

}  // namespace fringe::jobs
