#include "kernels/wide_field/observation.hpp"

namespace fringe::wide_field {
namespace {

// Each entry is a constant and one wave, which differs from station to station.
WideFieldProblem::Screens wavy_screens(std::span<const Observation::Stations> row_stations,
                                       double field_rad) {
  const double radius = 1.5 / field_rad;
  const auto jones = [radius](std::uint32_t station, double l, double m) {
    std::array<Complex, 4> matrix{1, 0, 0, 1};
    for (int entry = 0; entry < 4; ++entry) {
      const double seed = 0.618 * (4.0 * station + entry + 1);
      const Complex way = radius * turned(seed);
      matrix.at(entry) += 0.2 * turned(way.real() * l + way.imag() * m + seed * seed);
    }
    return matrix;
  };
  std::uint32_t last = 0;
  for (const auto& [p, q] : row_stations) last = std::max({last, p, q});
  return {row_stations, last + 1, jones, radius};
}

}  // namespace

template <class Use>
void Observation::for_arrays(const Use& use) {
  use(uvw_m_, shape_.lengths[0]);
  use(row_bands_, shape_.lengths[1]);
  use(band_starts_, shape_.lengths[2]);
  use(frequency_hz_, shape_.lengths[3]);
  use(row_stations_, shape_.lengths[4]);
}

Observation::Observation(StoredArrays& stored) : shape_{} {
  stored.read(std::span(&shape_, 1));
  for_arrays([&](auto& array, std::uint64_t length) {
    array.resize(length);
    stored.read(std::span(array));
  });
}

std::vector<std::span<const std::byte>> Observation::arrays() {
  std::vector<std::span<const std::byte>> all{std::as_bytes(std::span(&shape_, 1))};
  for_arrays([&](const auto& array, std::uint64_t& length) {
    length = array.size();
    all.push_back(std::as_bytes(std::span(array)));
  });
  return all;
}

std::uint32_t Observation::band_of(const std::vector<double>& frequency_hz) {
  const auto [entry, is_new] = bands_.try_emplace(frequency_hz, band_starts_.size() - 1);
  if (is_new) {
    frequency_hz_.insert(frequency_hz_.end(), frequency_hz.begin(), frequency_hz.end());
    band_starts_.push_back(static_cast<std::uint32_t>(frequency_hz_.size()));
  }
  return entry->second;
}

void Observation::add_row(const std::array<double, 3>& uvw_m, std::uint32_t band) {
  uvw_m_.push_back(uvw_m);
  row_bands_.push_back(band);
  shape_.values += band_starts_[band + 1] - band_starts_[band];
}

void Observation::add_screens(std::vector<Stations> row_stations) {
  row_stations_ = std::move(row_stations);
}

WideFieldProblem Observation::problem(Direction direction, double epsilon) const {
  return {.uvw_m = uvw_m_,
          .row_bands = row_bands_,
          .band_starts = band_starts_,
          .frequency_hz = frequency_hz_,
          .values = shape_.values,
          .width = shape_.width,
          .height = shape_.height,
          .pixel_rad = shape_.pixel_rad,
          .epsilon = epsilon,
          .direction = direction,
          .screens = wavy_screens(row_stations_,
                                  std::max(shape_.width, shape_.height) * shape_.pixel_rad)};
}

}  // namespace fringe::wide_field
