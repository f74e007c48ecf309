// What a Measurement Set or a visibility file says about itself. What it lacks is empty.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace fringe {

struct ObservationInfo {
  std::optional<std::array<double, 2>> centre_deg;
  std::string why_no_centre;
  std::string frame = "FK5";   // Of the centre and of uvw: FK5 at J2000, or ICRS.
  std::string spectral_frame;  // In FITS's words, such as TOPOCENT.
  std::string field;
  std::string telescope;
  std::string column;
  std::vector<std::string> polarisations;
  double dish_diameter_m = 0;  // The smallest.
};

}  // namespace fringe
