#include "model/stations.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/random.hpp"

namespace fringe {
namespace {

constexpr int full_count = 512;
constexpr int arms = 3;
constexpr int cluster_size = 6;
constexpr double station_diameter_m = 35;
constexpr double core_radius_m = 500;
constexpr double innermost_cluster_m = 700;
constexpr double outermost_cluster_m = 45'000;
constexpr double cluster_radius_m = 70;
constexpr double arm_winding_rad = 2.2;

// Adds `count` stations that do not overlap, at random within a disc.
void scatter(Layout& layout, int count, Station centre, double radius_m, Random& random) {
  while (count > 0) {
    const double distance = radius_m * std::sqrt(random.uniform());
    const double angle = 2 * std::numbers::pi * random.uniform();
    const Station next{centre.east_m + distance * std::cos(angle),
                       centre.north_m + distance * std::sin(angle), 0};
    if (std::ranges::none_of(layout, [&](const Station& other) {
          return std::hypot(other.east_m - next.east_m, other.north_m - next.north_m) <
                 station_diameter_m;
        })) {
      layout.push_back(next);
      --count;
    } else {
      radius_m *= 1.0001;  // A crowded disc must not stall the search.
    }
  }
}

}  // namespace

Layout on_curved_earth(Layout layout) {
  for (Station& s : layout) {
    s.up_m -= (s.east_m * s.east_m + s.north_m * s.north_m) / (2 * earth_radius_m);
  }
  return layout;
}

Layout synthetic_layout(int count, std::uint64_t seed) {
  const int total = std::max(count, full_count);
  const int clusters_per_arm = 16 * total / full_count;
  const int core = total - arms * clusters_per_arm * cluster_size;
  Random random(seed);
  Layout layout;
  scatter(layout, core, {}, core_radius_m * std::sqrt(1.0 * total / full_count), random);
  for (int step = 0; step < clusters_per_arm; ++step) {
    const double along = step / (clusters_per_arm - 1.0);
    const double distance =
        innermost_cluster_m * std::pow(outermost_cluster_m / innermost_cluster_m, along);
    for (int arm = 0; arm < arms; ++arm) {
      const double angle = 2 * std::numbers::pi * arm / arms + arm_winding_rad * along;
      scatter(layout, cluster_size, {distance * std::cos(angle), distance * std::sin(angle), 0},
              cluster_radius_m, random);
    }
  }
  return subsampled(layout, count);
}

Layout subsampled(const Layout& layout, int count) {
  const auto median = [&](double Station::*axis) {
    std::vector<double> values;
    for (const Station& station : layout) values.push_back(station.*axis);
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  const double east = median(&Station::east_m);
  const double north = median(&Station::north_m);
  std::vector<std::size_t> by_distance(layout.size());
  std::iota(by_distance.begin(), by_distance.end(), 0);
  std::ranges::stable_sort(by_distance, {}, [&](std::size_t index) {
    return std::hypot(layout[index].east_m - east, layout[index].north_m - north);
  });
  std::vector<std::size_t> kept(count);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    kept[i] = by_distance[i * (layout.size() - 1) / (count - 1)];
  }
  std::ranges::sort(kept);
  Layout part;
  for (const std::size_t index : kept) part.push_back(layout[index]);
  return part;
}

}  // namespace fringe
