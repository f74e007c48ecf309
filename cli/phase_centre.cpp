#include "cli/phase_centre.hpp"

#include <fmt/format.h>

#include <cmath>

#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe::cli {

void PhaseCentre::declare(Options& options) {
  options.add("--centre", "RA_DEG,DEC_DEG", given_,
              "The phase centre (default: the attribute phasecentre of VIS.h5)");
}

std::array<double, 2> PhaseCentre::degrees_for(const fs::path& visibilities) const {
  std::vector<double> degrees;
  if (given_.empty()) {
    degrees = read_phase_centre_deg(visibilities);
  } else {
    for (const std::string& part : split(given_, ','))
      degrees.push_back(parse_number(part).value_or(NAN));
  }
  if (degrees.size() == 2 && std::isfinite(degrees[0]) && std::abs(degrees[1]) <= 90)
    return {degrees[0], degrees[1]};
  if (!given_.empty()) {
    throw InputError(
        fmt::format("--centre: '{}' is no position; give RA_DEG,DEC_DEG, like 15,-26.7", given_));
  }
  throw InputError(
      visibilities.string() +
      ": has no attribute 'phasecentre' with a position; give --centre RA_DEG,DEC_DEG");
}

}  // namespace fringe::cli
