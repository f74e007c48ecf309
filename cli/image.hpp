// What the two jobs of `image` share on the command line.
#pragma once

#include "cli/job_setup.hpp"
#include "jobs/sky/sky_image.hpp"

namespace fringe::cli {

struct ImageArguments {
  GridOptions job;
  std::string grid, image, fft;
  bool quick = false;
  bool force = false;
  double timeout_s = 600;

  // Only for an image of the sky.
  SelectionOptions selection;
  std::string size, scale, weight, stokes, centre;
  std::optional<double> epsilon;
};

// Throws InputError.
jobs::SkyImageJob sky_job_of(const ImageArguments& arguments);
// Prints its account. REQUIRES: this process is the only rank.
void image_sky(const jobs::SkyImageJob& job, const ImageArguments& arguments,
               const Registry& registry);

}  // namespace fringe::cli
