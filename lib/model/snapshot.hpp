// The SOW's 45-second snapshot of nine point sources, for any array. docs/formats.md has the
// recipe.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "model/stations.hpp"
#include "model/visibilities.hpp"

namespace fringe {

struct Band {
  double lowest_hz = 240e6;
  int channels = 300;  // On the longest baseline.
};

class Snapshot {
 public:
  static constexpr double theta = 0.08;
  static constexpr double lambda = 300'000;
  static constexpr int support = 15;
  static constexpr int oversampling = 8;
  static constexpr double declination_deg = -26.7;  // The latitude too: the field is overhead.
  static constexpr double plane_step = 1.5;         // In wavelengths.
  static constexpr std::uint64_t seed = 1;

  // Throws InputError if all stations stand in one place.
  explicit Snapshot(Layout layout, Band band = {});

  Band band() const { return band_; }
  std::size_t stations() const { return layout_.size(); }
  std::size_t baselines() const { return stations() * (stations() - 1) / 2; }
  std::uint64_t visibilities() const { return visibilities_; }
  double longest_baseline_m() const { return longest_m_; }
  // No visibility has a larger |w|, or a larger |u| or |v|, in wavelengths.
  double largest_w(double min_baseline_m = 0, double max_baseline_m = HUGE_VAL) const;
  double largest_uv() const;

  // One block for each baseline. The source refers to this object.
  VisibilitySource source() const;
  // One visibility for each baseline, in the middle of the time and of the band.
  VisibilityBlock quick() const;

  // Whether the block's first row is one that a snapshot of some array would have.
  static bool made(const VisibilityBlock& block);

  static std::vector<double> plane_w(int first = -134, int last = 133);
  // Where the A-kernels are sampled.
  static std::vector<double> beam_times_mjd();
  static std::vector<double> beam_frequencies_hz(Band band = {});

 private:
  // Calls visit(first station, second station, east-north-up vector between them).
  template <class Visit>
  void for_each_baseline(const Visit& visit) const;

  Layout layout_;
  Band band_;
  double longest_m_ = 0;
  std::uint64_t visibilities_ = 0;
};

}  // namespace fringe
