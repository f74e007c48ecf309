// The sum behind `predict`: a whole sky at a file's coordinates, in bounded memory.
#pragma once

#include "formats/jones_file.hpp"
#include "fringe/psv.hpp"
#include "model/sky.hpp"
#include "model/visibilities.hpp"
#include "support/files.hpp"

namespace fringe::jobs {

// What is the same for every row.
struct Scene {
  Sky sky;
  PsvProblem::Feeds feeds = PsvProblem::Feeds::linear;
  double integration_s = 0;
  double channel_width_hz = 0;
  SkyPosition centre{};
  std::optional<JonesTable> jones{};
};

// Writes four values for each visibility to `values`, in the source's order, and returns the count
// of visibilities. Throws InputError.
std::uint64_t predict_values(const Scene& scene, const VisibilitySource& source,
                             const VariantInfo& variant, const Settings& settings,
                             const File& values);

}  // namespace fringe::jobs
