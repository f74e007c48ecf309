// Visibilities as files and generators yield them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fringe/grid.hpp"

namespace fringe {

constexpr double speed_of_light_m_per_s = 299'792'458;

// Rows that share their channels, in one polarisation or Stokes parameter: often one baseline.
struct VisibilityBlock {
  std::vector<double> frequency_hz;
  std::vector<double> uvw_m;    // rows × 3
  std::vector<Complex> values;  // rows × channels
  // One for each row. A source leaves these empty where it is told that nobody needs them.
  std::vector<double> time_mjd;
  std::vector<std::int64_t> antenna1;
  std::vector<std::int64_t> antenna2;
  // Only with a Stokes parameter, one for each value. Where it is zero, so is the value.
  std::vector<float> weights;
  // Empty unless they are asked for and known.
  std::vector<double> channel_width_hz;  // One for each channel.
  std::vector<double> integration_s;     // One for each row.

  std::size_t rows() const { return uvw_m.size() / 3; }
  std::size_t channels() const { return frequency_hz.size(); }
};

using BlockVisitor = std::function<void(const VisibilityBlock&)>;

struct VisibilitySource {
  std::string name;  // For messages.
  // Visits every block, always in the same order. A block is valid only during its visit.
  std::function<void(const BlockVisitor&)> read;
};

}  // namespace fringe
