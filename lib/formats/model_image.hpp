// A model of the sky in Jy per pixel, from FITS.
#pragma once

#include <map>

#include "formats/sky_image_file.hpp"
#include "fringe/buffer.hpp"
#include "model/sky.hpp"

namespace fringe {

struct ModelImage {
  ImageFrame frame;
  SkyPosition centre;
  // The directions in which its rows and its columns run, each as its parts east and north.
  std::array<std::array<double, 2>, 2> axes{};
  std::map<int, Buffer<double>> planes{};  // By the index in IQUV.
};

// Throws InputError for anything that would change the result and is not supported.
ModelImage read_model_image(const fs::path& path);

}  // namespace fringe
