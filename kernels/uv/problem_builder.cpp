#include "kernels/uv/problem_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {

Tally& Tally::operator+=(const Tally& other) {
  used += other.used;
  unselected += other.unselected;
  not_finite += other.not_finite;
  outside += other.outside;
  beyond_planes += other.beyond_planes;
  largest_uv = std::max(largest_uv, other.largest_uv);
  largest_w = std::max(largest_w, other.largest_w);
  return *this;
}

ProblemBuilder::ProblemBuilder(std::string name, Kernels kernels, ProblemOptions options,
                               double spare_bytes)
    : name_(std::move(name)),
      options_(std::move(options)),
      is_gridding_(options_.direction == Direction::gridding),
      problem_{grid_side(options_.theta, options_.lambda), options_.lambda, std::move(kernels)},
      bytes_each_(bytes_per_visibility + spare_bytes +
                  (problem_.kernels.beams ? sizeof(BeamPair) : 0)),
      locator_(problem_.grid_side, options_.lambda, problem_.kernels.w),
      counts_(problem_.grid_side) {
  if (problem_.kernels.beams)
    beams_.emplace(name_, *problem_.kernels.beams, problem_.kernels.w.support);
}

void ProblemBuilder::read(const VisibilitySource& source, const std::function<void()>& when_full) {
  tally_ = {};
  source.read([&](const VisibilityBlock& block) { add(block, when_full); });
  is_counting_ = false;
}

Problem& ProblemBuilder::finish() {
  resize(count_);
  if (!is_gridding_) return problem_;
  parallel_ranges(count_, team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
    for (std::size_t n = begin; n < end; ++n) {
      const std::uint32_t count = counts_.count(cells_[n]);
      if (count == 0) throw InputError(name_ + ": changed while it was being read; try again");
      problem_.values[n] /= count;
    }
  });
  return problem_;
}

Problem& ProblemBuilder::finish_last() {
  finish();
  cells_ = {};
  counts_ = CellCounts(1);
  return problem_;
}

void ProblemBuilder::clear() {
  count_ = 0;
  blocks_ = 0;
  problem_.rows.resize(0);
  problem_.frequency_hz.clear();
  channel_lists_.clear();
  baselines_.clear();
}

void ProblemBuilder::clear_and_free() {
  clear();
  const auto free = []<class... Array>(Array&... arrays) { ((arrays = Array()), ...); };
  free(problem_.footprints, problem_.values, problem_.beam_pairs, problem_.rows,
       problem_.frequency_hz, cells_);
}

bool ProblemBuilder::has_room_for(std::size_t more) const {
  const std::size_t other_bytes =
      problem_.rows.size() * sizeof(Row) + problem_.frequency_hz.size() * sizeof(double);
  return count_ + more <= room_.visibilities &&
         static_cast<double>(count_ + more) * bytes_each_ + static_cast<double>(other_bytes) <=
             room_.bytes;
}

void ProblemBuilder::resize(std::size_t count) {
  problem_.footprints.resize(count);
  problem_.values.resize(count);
  if (beams_) problem_.beam_pairs.resize(count);
  if (is_gridding_) cells_.resize(count);
}

void ProblemBuilder::add(const VisibilityBlock& block, const std::function<void()>& when_full) {
  positions_.resize(block.channels());
  std::uint32_t first_channel = place_of(block.frequency_hz);
  if (beams_) beams_->start_block(block);
  for (std::size_t row = 0; row < block.rows(); ++row) {
    const double* uvw_m = &block.uvw_m[3 * row];
    const double length_km =
        std::sqrt(uvw_m[0] * uvw_m[0] + uvw_m[1] * uvw_m[1] + uvw_m[2] * uvw_m[2]) / 1000;
    if (std::isfinite(length_km) &&
        (length_km < options_.min_baseline_km || length_km >= options_.max_baseline_km)) {
      leave_out(tally_.unselected, block.channels());
    } else if (beams_ && !std::isfinite(block.time_mjd.at(row))) {
      leave_out(tally_.not_finite, block.channels());
    } else {
      if (count_ > 0 && !has_room_for(block.channels())) {
        when_full();
        first_channel = place_of(block.frequency_hz);
      }
      const std::size_t before = count_;
      resize(count_ + block.channels());
      add_row(block, row, first_channel);
      tally_.used += count_ - before;
    }
  }
  ++blocks_;
}

// Where the problem keeps these frequencies. Most baselines share theirs with many others.
std::uint32_t ProblemBuilder::place_of(const std::vector<double>& frequency_hz) {
  std::vector<double>& all = problem_.frequency_hz;
  const auto [known, is_new] = channel_lists_.try_emplace(frequency_hz.size(), all.size());
  if (is_new || !std::equal(frequency_hz.begin(), frequency_hz.end(), &all[known->second])) {
    known->second = all.size();
    all.insert(all.end(), frequency_hz.begin(), frequency_hz.end());
  }
  return static_cast<std::uint32_t>(known->second);
}

// Without labels, each block is taken for a baseline.
std::uint32_t ProblemBuilder::baseline_of(const VisibilityBlock& block, std::size_t row) {
  if (block.antenna1.empty()) return blocks_;
  const std::pair antennas(block.antenna1[row], block.antenna2[row]);
  return baselines_.try_emplace(antennas, baselines_.size()).first->second;
}

void ProblemBuilder::leave_out(std::uint64_t& reason, std::uint64_t count) {
  reason += count;
  if (is_gridding_) return;
  if (problem_.gaps.empty() || problem_.gaps.back().before != count_)
    problem_.gaps.push_back({count_, 0});
  problem_.gaps.back().count += count;
}

void ProblemBuilder::add_row(const VisibilityBlock& block, std::size_t row,
                             std::uint32_t first_channel) {
  const double* uvw_m = &block.uvw_m[3 * row];
  locator_.locate(uvw_m, block.frequency_hz, is_gridding_, positions_.data());
  if (beams_) beams_->start_row(block, row);
  Row* open = nullptr;
  for (std::uint32_t channel = 0; channel < positions_.size(); ++channel) {
    const Position& position = positions_[channel];
    const Complex value = is_gridding_ ? block.values[row * block.channels() + channel] : 0;
    if (!is_usable(position, value, uvw_m, block.frequency_hz[channel])) {
      open = nullptr;
      continue;
    }
    const double sign = position.mirrored ? -1 : 1;
    if (open == nullptr || (open->mirrored != 0) != position.mirrored) {
      problem_.rows.resize(problem_.rows.size() + 1);
      open = problem_.rows.end() - 1;
      *open = {sign * uvw_m[0],
               sign * uvw_m[1],
               sign * uvw_m[2],
               static_cast<std::uint32_t>(count_),
               0,
               first_channel + channel,
               baseline_of(block, row) % (1U << 31),
               position.mirrored ? 1U : 0U};
    }
    ++open->count;
    problem_.footprints[count_] = position.footprint;
    if (beams_) problem_.beam_pairs[count_] = beams_->pair(channel);
    if (is_gridding_) {
      problem_.values[count_] = options_.psf ? 1 : Complex(value.real(), sign * value.imag());
      cells_[count_] = counts_.handle_of(position.cell_x, position.cell_y);
      if (is_counting_) counts_.add_one(cells_[count_]);
    }
    ++count_;
  }
}

// Also tallies the odd ones.
inline bool ProblemBuilder::is_usable(const Position& position, Complex value, const double* uvw_m,
                                      double frequency_hz) {
  const auto wavelengths = [&](int axis) {
    return std::abs(uvw_m[axis] * frequency_hz / speed_of_light_m_per_s);
  };
  // Times zero, anything but infinity and NaN gives zero.
  if (position.place == Position::Place::not_finite || value.real() * 0 + value.imag() * 0 != 0) {
    leave_out(tally_.not_finite, 1);
    return false;
  }
  if (position.place == Position::Place::outside) {
    leave_out(tally_.outside, 1);
    tally_.largest_uv = std::max({tally_.largest_uv, wavelengths(0), wavelengths(1)});
    return false;
  }
  if (position.beyond_planes && problem_.kernels.w.taps.size() > 1) {
    tally_.largest_w = std::max(tally_.largest_w, wavelengths(2));
    if (!takes_closest_plane()) {
      leave_out(tally_.beyond_planes, 1);
      return false;
    }
    ++tally_.beyond_planes;
  }
  return true;
}

std::vector<std::string> ProblemBuilder::warnings_for(const Tally& tally) const {
  std::vector<std::string> warnings;
  const KernelTable& kernels = problem_.kernels.w;
  const auto warn = [&](const std::string& text) { warnings.push_back(name_ + ": " + text); };
  if (tally.outside > 0) {
    const std::string leave = fmt::format("{} visibilities whose footprint leaves the {} x {} grid",
                                          tally.outside, problem_.grid_side, problem_.grid_side);
    const double lambda = lambda_to_hold(tally.largest_uv, options_.theta, kernels.support);
    if (!options_.clip) {
      throw InputError(fmt::format("{}: {}; lambda {} would hold them, or drop them with {}", name_,
                                   leave, lambda, options_.clip_remedy));
    }
    warn(fmt::format("dropped {}; lambda {} would hold them", leave, lambda));
  }
  if (tally.beyond_planes > 0) {
    const std::string beyond = fmt::format(
        "{} visibilities have w beyond the planes ({} to {}), up to |w| = {:.1f}",
        tally.beyond_planes, kernels.plane_w.front(), kernels.plane_w.back(), tally.largest_w);
    if (!options_.clip && !takes_closest_plane()) {
      throw InputError(
          fmt::format("{}: {}; make kernels for them with `generate wkern`, or drop them with {}",
                      name_, beyond, options_.clip_remedy));
    }
    warn(beyond +
         (takes_closest_plane() ? "; they take the closest plane" : "; they were dropped"));
  }
  if (tally.used == 0) {
    throw InputError(fmt::format(
        "{}: no usable visibilities ({} outside the baseline bounds, {} not finite, {} off the "
        "grid)",
        name_, tally.unselected, tally.not_finite, tally.outside));
  }
  if (tally.not_finite > 0)
    warn(fmt::format("dropped {} non-finite visibilities", tally.not_finite));
  return warnings;
}

}  // namespace fringe::uv
