#include "kernels/uv/beam_finder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringe/error.hpp"

namespace fringe::uv {

BeamFinder::BeamFinder(std::string name, const BeamTable& beams, int w_support)
    : name_(std::move(name)),
      beams_(beams),
      closest_time_(beams.time_mjd),
      closest_frequency_(beams.frequency_hz) {
  if (beams.support != w_support) {
    throw InputError(fmt::format(
        "the A-kernels have support {}, but the w-kernels {}; make both with one support",
        beams.support, w_support));
  }
}

void BeamFinder::start_block(const VisibilityBlock& block) {
  frequencies_.clear();
  for (const double frequency : block.frequency_hz)
    frequencies_.push_back(closest_frequency_.to(frequency));
}

void BeamFinder::start_row(const VisibilityBlock& block, std::size_t row) {
  const std::uint32_t time = closest_time_.to(block.time_mjd.at(row));
  row_ = {first_kernel(block.antenna1.at(row), time), first_kernel(block.antenna2.at(row), time)};
}

std::uint32_t BeamFinder::first_kernel(std::int64_t antenna, std::uint32_t time) const {
  const auto found = std::ranges::lower_bound(beams_.antennas, antenna);
  if (found == beams_.antennas.end() || *found != antenna) {
    throw InputError(fmt::format(
        "{}: antenna {} has no A-kernels; they cover {} antennas from {} to {}", name_, antenna,
        beams_.antennas.size(), beams_.antennas.front(), beams_.antennas.back()));
  }
  const auto index = static_cast<std::size_t>(found - beams_.antennas.begin());
  return static_cast<std::uint32_t>((index * beams_.time_mjd.size() + time) *
                                    beams_.frequency_hz.size());
}

}  // namespace fringe::uv
