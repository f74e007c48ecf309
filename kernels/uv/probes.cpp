#include "kernels/uv/probes.hpp"

#include <algorithm>

#include "kernels/uv/plain_kernels.hpp"
#include "support/random.hpp"

namespace fringe::uv {

Excerpt::Excerpt(const Geometry& whole, std::size_t first, std::size_t count) : geometry_(whole) {
  for (Row row : whole.rows) {
    const std::size_t begin = std::max<std::size_t>(row.first, first);
    const std::size_t end = std::min(std::size_t{row.first} + row.count, first + count);
    if (begin >= end) continue;
    row.channel += begin - row.first;
    row.first = begin - first;
    row.count = end - begin;
    rows_.push_back(row);
  }
  geometry_.rows = rows_;
  geometry_.footprints = whole.footprints.subspan(first, count);
  if (whole.beams != nullptr) geometry_.beam_pairs = whole.beam_pairs.subspan(first, count);
}

std::array<Excerpt, 2> two_batches(const Geometry& whole) {
  const std::size_t all = whole.footprints.size();
  const std::size_t affordable = whole.beams != nullptr
                                     ? affordable_aw_answers(whole.kernels->support) / 4000
                                     : (std::size_t{1} << 20) / whole.kernels->taps_per_kernel();
  const std::size_t small = std::clamp<std::size_t>(std::min(affordable, all / 4), 1, 500);
  const std::size_t large = std::min(all, 3 * small);
  return {Excerpt(whole, 0, small), Excerpt(whole, all - large, large)};
}

PointBeams::PointBeams(const Geometry& whole)
    : whole_(whole),
      table_{whole.beams->support, whole.beams->antennas, whole.beams->time_mjd,
             whole.beams->frequency_hz, Buffer<Complex>(whole.beams->taps.size())} {
  const std::size_t side = table_.support;
  const std::size_t centre = (side - 1) / 2 * (side + 1);
  Random random(side);
  for (std::size_t beam = 0; beam < table_.size(); ++beam) {
    gains_.push_back(std::polar(1.0, 2 * std::numbers::pi * random.uniform()));
    table_.taps[beam * side * side + centre] = gains_.back();
  }
}

Geometry PointBeams::with_beams() const {
  Geometry geometry = whole_;
  geometry.beams = &table_;
  return geometry;
}

Geometry PointBeams::without_beams() const {
  Geometry geometry = whole_;
  geometry.beams = nullptr;
  geometry.beam_pairs = {};
  return geometry;
}

Complex PointBeams::gain(std::size_t visibility) const {
  const BeamPair pair = whole_.beam_pairs[visibility];
  return gains_[pair.first] * gains_[pair.second];
}

}  // namespace fringe::uv
