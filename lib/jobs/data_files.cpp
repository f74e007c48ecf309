#include "jobs/data_files.hpp"

#include <fmt/format.h>

#include "formats/kernel_files.hpp"
#include "formats/layout_file.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::jobs {

uv::Kernels GridInputs::read_kernels() const {
  uv::Kernels kernels{w_kernels.empty() ? single_tap() : read_w_kernels(w_kernels, problem.theta)};
  if (has_beams()) kernels.beams = read_a_kernels(a_kernels, problem.theta);
  return kernels;
}

uv::FileReaders file_readers() {
  const auto visibilities = [](const fs::path& path, bool labels) {
    return open_visibilities(path, {.processes = static_cast<int>(team_size()), .labels = labels});
  };
  return {visibilities, read_w_kernels, read_a_kernels};
}

wide_field::Readers wide_field_readers() { return {read_layout, file_readers().visibilities}; }

void write_data_files(const Snapshot& snapshot, const KernelTable* w_kernels, double theta,
                      const fs::path& folder) {
  write_visibilities(snapshot.source(), folder / "vis.h5", {0, Snapshot::declination_deg});
  if (w_kernels != nullptr) write_w_kernels(*w_kernels, folder / "wkern.h5", theta);
}

std::array<double, 2> phase_centre_deg(const std::string& given, const fs::path& visibilities) {
  std::vector<double> degrees;
  if (given.empty()) {
    degrees = read_phase_centre_deg(visibilities);
  } else {
    for (const std::string& part : split(given, ','))
      degrees.push_back(parse_number(part).value_or(NAN));
  }
  if (degrees.size() == 2 && std::isfinite(degrees[0]) && std::abs(degrees[1]) <= 90)
    return {degrees[0], degrees[1]};
  if (!given.empty()) {
    throw InputError(
        fmt::format("--centre: '{}' is no position; give RA_DEG,DEC_DEG, like 15,-26.7", given));
  }
  throw InputError(
      visibilities.string() +
      ": has no attribute 'phasecentre' with a position; give --centre RA_DEG,DEC_DEG");
}

}  // namespace fringe::jobs
