// Where an array's stations stand.
#pragma once

#include <cstdint>
#include <vector>

namespace fringe {

constexpr int max_stations = 4096;
constexpr double earth_radius_m = 6'371'000;

// In the plane that touches the Earth at the array's centre.
struct Station {
  double east_m;
  double north_m;
  double up_m;
};
using Layout = std::vector<Station>;

// Lowers stations whose `up` is a height above the ground by the Earth's curvature.
Layout on_curved_earth(Layout layout);

// An array like SKA1-Low on level ground: a dense core, and clusters of six along three spiral
// arms. 512 stations, or `count` of them.
Layout synthetic_layout(int count, std::uint64_t seed);

// `count` stations at even steps in their distance from the centre, in their original order, so
// that a part has the character of the whole. REQUIRES: 2 <= count <= layout.size().
Layout subsampled(const Layout& layout, int count);

}  // namespace fringe
