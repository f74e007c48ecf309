// Chooses each visibility's A-kernels: those of its antennas at the closest time and frequency.
#pragma once

#include <string>
#include <vector>

#include "kernels/uv/positions.hpp"
#include "model/visibilities.hpp"

namespace fringe::uv {

class BeamFinder {
 public:
  // `name` is the visibilities', for messages. Throws InputError if the supports differ.
  BeamFinder(std::string name, const BeamTable& beams, int w_support);

  void start_block(const VisibilityBlock& block);
  // Throws InputError if an antenna has no kernels. REQUIRES: `block` has labels.
  void start_row(const VisibilityBlock& block, std::size_t row);
  BeamPair pair(std::size_t channel) const {
    return {row_.first + frequencies_[channel], row_.second + frequencies_[channel]};
  }

 private:
  std::uint32_t first_kernel(std::int64_t antenna, std::uint32_t time) const;

  std::string name_;
  const BeamTable& beams_;
  Closest closest_time_;
  Closest closest_frequency_;
  std::vector<std::uint32_t> frequencies_;  // For each channel of the block.
  BeamPair row_{};                          // At the first frequency.
};

}  // namespace fringe::uv
