// The entries of the modules that call cfitsio and libpng. Faults throw std::runtime_error.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace fringe {

// A square image of direction cosines. Its pixel side / 2 on both axes is the phase centre.
struct ImageFrame {
  int side = 0;
  double pixel_rad = 0;
  std::array<double, 2> centre_deg{};
};

}  // namespace fringe

// The cards of a primary header up to END, for doubles whose rows run from east to west.
extern "C" void fringe_fits_header(const fringe::ImageFrame& frame, std::string& header);
// From grey pixels, top row first.
extern "C" void fringe_encode_png(const std::uint8_t* pixels, int side, std::string& file);
