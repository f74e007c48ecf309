#include "model/snapshot.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "fringe/error.hpp"

namespace fringe {
namespace {

constexpr double pi = std::numbers::pi;
constexpr double duration_s = 45;
constexpr double middle_mjd = 57754.5;
constexpr double day_s = 86'400;
constexpr double earth_rad_per_s = 2 * pi / 86'164.0905;
constexpr double bandwidth_hz = 7.5e6;
constexpr double source_spacing_rad = 0.5 * pi / 180;

using Vector = std::array<double, 3>;

Vector between(const Station& from, const Station& to) {
  return {to.east_m - from.east_m, to.north_m - from.north_m, to.up_m - from.up_m};
}

double length(const Vector& v) { return std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }

// An east-north-up baseline, seen from a field that passes overhead at time 0.
Vector uvw_at(const Vector& baseline, double time_s) {
  const double declination = Snapshot::declination_deg * pi / 180;
  const double sin_d = std::sin(declination);
  const double cos_d = std::cos(declination);
  const double sin_h = std::sin(earth_rad_per_s * time_s);
  const double cos_h = std::cos(earth_rad_per_s * time_s);
  const double x = cos_d * baseline[2] - sin_d * baseline[1];
  const double y = baseline[0];
  const double z = cos_d * baseline[1] + sin_d * baseline[2];
  const double towards_meridian = cos_h * x - sin_h * y;
  return {sin_h * x + cos_h * y, cos_d * z - sin_d * towards_meridian,
          cos_d * towards_meridian + sin_d * z};
}

struct Sampling {
  int times;
  int channels;
};

// Short baselines change slowly, so they are averaged more.
Sampling sampling_for(double share_of_longest, Band band) {
  const double weight = std::pow(share_of_longest, 2.12);
  const double least = band.channels / 15.0;
  return {static_cast<int>(5.5 + 45 * weight),
          std::max(1, static_cast<int>(least + 0.5 + 14 * least * weight))};
}

std::vector<double> bin_centres(double start, double width, int bins) {
  std::vector<double> centres(bins);
  for (int bin = 0; bin < bins; ++bin) centres[bin] = start + width * (bin + 0.5) / bins;
  return centres;
}

// Adds the nine sources to one row. Channels are evenly spaced, so each phasor turns by a fixed
// step.
void add_sources(const Vector& uvw_m, const std::vector<double>& frequency_hz, Complex* row) {
  const double step_hz = bandwidth_hz / static_cast<double>(frequency_hz.size());
  std::array<Complex, 9> phasors;
  std::array<Complex, 9> steps;
  for (int source = 0; source < 9; ++source) {
    const int column = source % 3 - 1;
    const int line = source / 3 - 1;
    const double l = column * source_spacing_rad;
    const double m = line * source_spacing_rad;
    const double path_m =
        uvw_m[0] * l + uvw_m[1] * m + uvw_m[2] * (std::sqrt(1 - l * l - m * m) - 1);
    const double rad_per_hz = -2 * pi * path_m / speed_of_light_m_per_s;
    phasors.at(source) = std::polar(1.0, rad_per_hz * frequency_hz[0]);
    steps.at(source) = std::polar(1.0, rad_per_hz * step_hz);
  }
  for (std::size_t channel = 0; channel < frequency_hz.size(); ++channel) {
    for (std::size_t source = 0; source < phasors.size(); ++source) {
      row[channel] += phasors[source];
      phasors[source] *= steps[source];
    }
  }
}

void add_row(int first, int second, const Vector& baseline, double time_s, VisibilityBlock& block) {
  const Vector uvw_m = uvw_at(baseline, time_s);
  block.values.resize(block.values.size() + block.channels());
  add_sources(uvw_m, block.frequency_hz, &block.values[block.rows() * block.channels()]);
  block.uvw_m.insert(block.uvw_m.end(), uvw_m.begin(), uvw_m.end());
  block.time_mjd.push_back(middle_mjd + time_s / day_s);
  block.antenna1.push_back(first);
  block.antenna2.push_back(second);
}

}  // namespace

template <class Visit>
void Snapshot::for_each_baseline(const Visit& visit) const {
  const auto count = static_cast<int>(stations());
  for (int first = 0; first < count; ++first) {
    for (int second = first + 1; second < count; ++second) {
      visit(first, second, between(layout_[first], layout_[second]));
    }
  }
}

Snapshot::Snapshot(Layout layout, Band band) : layout_(std::move(layout)), band_(band) {
  for_each_baseline([&](int, int, const Vector& baseline) {
    longest_m_ = std::max(longest_m_, length(baseline));
  });
  if (longest_m_ == 0) throw InputError("the layout needs two stations in different places");
  for_each_baseline([&](int, int, const Vector& baseline) {
    const Sampling sampling = sampling_for(length(baseline) / longest_m_, band_);
    visibilities_ += static_cast<std::uint64_t>(sampling.times) * sampling.channels;
  });
}

double Snapshot::largest_w(double min_baseline_m, double max_baseline_m) const {
  double largest_m = 0;
  for_each_baseline([&](int, int, const Vector& baseline) {
    if (length(baseline) < min_baseline_m || length(baseline) >= max_baseline_m) return;
    for (const double time_s : {-duration_s / 2, duration_s / 2}) {
      largest_m = std::max(largest_m, std::abs(uvw_at(baseline, time_s)[2]));
    }
  });
  return largest_m * (band_.lowest_hz + bandwidth_hz) / speed_of_light_m_per_s;
}

double Snapshot::largest_uv() const {
  return longest_m_ * (band_.lowest_hz + bandwidth_hz) / speed_of_light_m_per_s;
}

VisibilitySource Snapshot::source() const {
  return {"the generated snapshot", [this](const BlockVisitor& visit) {
            for_each_baseline([&](int first, int second, const Vector& baseline) {
              const Sampling sampling = sampling_for(length(baseline) / longest_m_, band_);
              VisibilityBlock block;
              block.frequency_hz = bin_centres(band_.lowest_hz, bandwidth_hz, sampling.channels);
              for (const double time_s : bin_centres(-duration_s / 2, duration_s, sampling.times)) {
                add_row(first, second, baseline, time_s, block);
              }
              visit(block);
            });
          }};
}

VisibilityBlock Snapshot::quick() const {
  VisibilityBlock block;
  block.frequency_hz = bin_centres(band_.lowest_hz, bandwidth_hz, 1);
  for_each_baseline([&](int first, int second, const Vector& baseline) {
    add_row(first, second, baseline, 0, block);
  });
  return block;
}

bool Snapshot::made(const VisibilityBlock& block) {
  if (block.values.empty()) return false;
  std::vector<Complex> row(block.channels());
  add_sources({block.uvw_m[0], block.uvw_m[1], block.uvw_m[2]}, block.frequency_hz, row.data());
  return std::equal(row.begin(), row.end(), block.values.begin(),
                    [](Complex a, Complex b) { return std::abs(a - b) < 1e-9; });
}

std::vector<double> Snapshot::plane_w(int first, int last) {
  std::vector<double> planes;
  for (int plane = first; plane <= last; ++plane) planes.push_back(plane_step * plane);
  return planes;
}

std::vector<double> Snapshot::beam_times_mjd() {
  return bin_centres(middle_mjd - duration_s / 2 / day_s, duration_s / day_s, 5);
}

std::vector<double> Snapshot::beam_frequencies_hz(Band band) {
  std::vector<double> frequencies = bin_centres(band.lowest_hz, bandwidth_hz, 9);
  // The SOW's reference script finds an A-kernel only under a whole number of hertz.
  for (double& frequency : frequencies) frequency = std::round(frequency);
  return frequencies;
}

}  // namespace fringe
