#include "jobs/sky/stokes_batches.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"

namespace fringe::jobs {
namespace {

constexpr std::size_t values_like_a_row = 6;

// The edges of the band. Channels of unknown width are as wide as their mean spacing.
std::array<double, 2> band_edges_hz(const VisibilityBlock& block, const std::string& name) {
  const auto [lowest, highest] = std::ranges::minmax(block.frequency_hz);
  const double spacing =
      (highest - lowest) / std::max(1.0, static_cast<double>(block.channels()) - 1);
  std::array edges{lowest, highest};
  for (std::size_t n = 0; n < block.channels(); ++n) {
    const double hertz = block.frequency_hz[n];
    if (!(hertz > 0 && std::isfinite(hertz)))
      throw InputError(fmt::format("{}: a frequency is {}; all must be positive", name, hertz));
    const double width = block.channel_width_hz.empty() ? spacing : block.channel_width_hz[n];
    if (std::isfinite(width))
      edges = {std::min(edges[0], hertz - width / 2), std::max(edges[1], hertz + width / 2)};
  }
  return edges;
}

}  // namespace

template <class Real>
WideFieldProblem StokesBatch<Real>::problem(const ImageFrame& frame, double epsilon) const {
  WideFieldProblem whole = rows.problem(wide_field::Direction::invert, epsilon);
  whole.width = frame.width;
  whole.height = frame.height;
  whole.pixel_rad = frame.pixel_rad;
  whole.screens = {};
  return whole;
}

template <class Real>
void StokesBatches<Real>::for_each(const Visitor& visit) {
  if (count_ == 1) return visit(batch_);
  const DataSummary before = std::exchange(summary_, {});
  const bool is_again = std::exchange(count_, 0) > 0;
  if (choice_.tables != nullptr) choice_.tables->start_reading();
  source_.read([&](const VisibilityBlock& block) { add(block, visit); });
  if (is_again && summary_.used != before.used)
    throw InputError(source_.name + ": changed while it was being read; try again");
  if (rows_ > 0) {
    ++count_;
    visit(batch_);
  }
  if (count_ <= 1) return;
  // The next reading forks, and the children would keep a copy of whatever is then written over.
  batch_ = {};
  rows_ = 0;
}

template <class Real>
void StokesBatches<Real>::pass_on(const Visitor& visit) {
  ++count_;
  visit(batch_);
  batch_.rows = {0, 0, 0};
  batch_.stations.clear();
  batch_.values.resize(0);
  batch_.weights.resize(0);
  rows_ = 0;
}

template <class Real>
void StokesBatches<Real>::add(const VisibilityBlock& block, const Visitor& visit) {
  const std::size_t channels = block.channels();
  const std::array<double, 2> edges_hz = band_edges_hz(block, source_.name);
  const double highest_hz = std::ranges::max(block.frequency_hz);
  if (choice_.tables != nullptr) choice_.tables->start_block(block);
  summary_.values += block.values.size();
  std::vector<float> weights(channels);
  std::optional<std::uint32_t> band;
  for (std::size_t row = 0; row < block.rows(); ++row) {
    std::copy_n(&block.weights[row * channels], channels, weights.data());
    if (!choose_channels(block, row, highest_hz, weights.data())) continue;
    if (rows_ > 0 && batch_.values.size() + channels + values_like_a_row * rows_ > capacity_) {
      pass_on(visit);
      band.reset();
    }
    const std::size_t first = batch_.values.size();
    batch_.values.resize(first + channels);
    batch_.weights.resize(first + channels);
    std::ranges::copy(weights, &batch_.weights[first]);
    std::transform(&block.values[row * channels], &block.values[row * channels] + channels,
                   &batch_.values[first], [](Complex value) { return std::complex<Real>(value); });
    const std::array uvw_m{block.uvw_m[3 * row], block.uvw_m[3 * row + 1],
                           block.uvw_m[3 * row + 2]};
    if (choice_.tables != nullptr) {
      add_pieces(block, uvw_m);
    } else {
      if (!band) band = batch_.rows.band_of(block.frequency_hz);
      batch_.rows.add_row(uvw_m, *band);
      ++rows_;
    }
    summary_.band_hz = {std::min(summary_.band_hz[0], edges_hz[0]),
                        std::max(summary_.band_hz[1], edges_hz[1])};
    if (!block.time_mjd.empty() && std::isfinite(block.time_mjd[row]))
      summary_.start_mjd = std::min(summary_.start_mjd.value_or(HUGE_VAL), block.time_mjd[row]);
  }
}

// Gives weight zero to those that are left out. False if that is all of them.
template <class Real>
bool StokesBatches<Real>::choose_channels(const VisibilityBlock& block, std::size_t row,
                                          double highest_hz, float* weights) {
  const auto weighted = [&] {
    return std::count_if(weights, weights + block.channels(),
                         [](float weight) { return weight > 0; });
  };
  const double* const uvw_m = &block.uvw_m[3 * row];
  std::ptrdiff_t used = weighted();
  if (used == 0 || choice_.baselines.leaves_out(uvw_m)) return false;
  if (!std::isfinite(uvw_m[0] + uvw_m[1] + uvw_m[2])) {
    summary_.misplaced += used;
    return false;
  }
  const double farthest_s =
      std::max(std::abs(uvw_m[0]), std::abs(uvw_m[1])) / speed_of_light_m_per_s;
  if (choice_.tables != nullptr) {
    choice_.tables->start_row(block, row, weights);
    used = weighted();
  } else if (farthest_s * highest_hz >= choice_.clip_wavelengths) {
    for (std::size_t n = 0; n < block.channels(); ++n)
      weights[n] = farthest_s * block.frequency_hz[n] < choice_.clip_wavelengths ? weights[n] : 0;
    summary_.clipped += used - weighted();
    used = weighted();
    highest_hz = std::nextafter(choice_.clip_wavelengths, 0) / farthest_s;
  }
  if (used == 0) return false;
  summary_.used += used;
  summary_.farthest = std::max(summary_.farthest, farthest_s * highest_hz);
  const double length_m = std::sqrt(uvw_m[0] * uvw_m[0] + uvw_m[1] * uvw_m[1]);
  summary_.longest = std::max(summary_.longest, length_m * highest_hz / speed_of_light_m_per_s);
  return true;
}

template <class Real>
void StokesBatches<Real>::add_pieces(const VisibilityBlock& block,
                                     const std::array<double, 3>& uvw_m) {
  for (std::size_t next = 0; next < block.channels(); ++rows_) {
    const AwTables::Stations stations = choice_.tables->stations(next);
    std::vector<double> frequency_hz;
    for (; next < block.channels() && choice_.tables->stations(next) == stations; ++next)
      frequency_hz.push_back(block.frequency_hz[next]);
    batch_.rows.add_row(uvw_m, batch_.rows.band_of(frequency_hz));
    batch_.stations.push_back(stations);
  }
}

template struct StokesBatch<float>;
template struct StokesBatch<double>;
template class StokesBatches<float>;
template class StokesBatches<double>;

}  // namespace fringe::jobs
