#include "kernels/uv/problem_builder.hpp"

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {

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
  source.read([&](const VisibilityBlock& block) {
    populate_ahead();
    add(block, when_full);
  });
  populating_ = {};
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
  problem_.gaps.clear();
  channel_lists_.clear();
  baselines_.clear();
}

void ProblemBuilder::clear_and_free() {
  clear();
  populating_ = {};
  populated_ = 0;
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

// New pages can cost more than all else in reading, so a second thread asks for them a little
// ahead. This one never waits for it, and takes those that it reaches first.
void ProblemBuilder::populate_ahead() {
  constexpr std::size_t step = 1 << 20;
  const bool is_busy = populating_.valid() &&
                       populating_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (team_size() == 1 || count_ < step || populated_ > count_ + step || is_busy ||
      !has_room_for(2 * step))
    return;
  const std::size_t first = std::max(populated_, count_ + step / 2);
  resize(populated_ = first + step);
  const auto end_of = [&](auto& array) {
    return std::as_bytes(array.span().last(std::min(step, array.size())));
  };
  const std::array parts{end_of(problem_.values), end_of(problem_.footprints), end_of(cells_)};
  populating_ =
      std::async(std::launch::async, [parts] { std::ranges::for_each(parts, populate_pages); });
}

void ProblemBuilder::add(const VisibilityBlock& block, const std::function<void()>& when_full) {
  std::uint32_t first_channel = place_of(block.frequency_hz);
  if (beams_) beams_->start_block(block);
  for (std::size_t row = 0; row < block.rows(); ++row) {
    if (options_.leaves_out(&block.uvw_m[3 * row])) {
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
  add_gap(count);
}

void ProblemBuilder::add_gap(std::uint64_t count) {
  if (is_gridding_) return;
  if (problem_.gaps.empty() || problem_.gaps.back().before != count_)
    problem_.gaps.push_back({count_, 0});
  problem_.gaps.back().count += count;
}

// Usable channels that follow each other on one half of the plane become a row of the problem.
void ProblemBuilder::add_row(const VisibilityBlock& block, std::size_t row,
                             std::uint32_t first_channel) {
  locator_.locate(&block.uvw_m[3 * row], block.frequency_hz, is_gridding_);
  if (beams_) beams_->start_row(block, row);
  const std::size_t channels = block.channels();
  std::size_t begin = 0;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (!is_usable(block, row, channel)) {
      add_channels(block, row, first_channel, std::exchange(begin, channel + 1), channel);
      add_gap(1);
    } else if (locator_.is_mirrored(channel) != locator_.is_mirrored(begin)) {
      add_channels(block, row, first_channel, std::exchange(begin, channel), channel);
    }
  }
  add_channels(block, row, first_channel, begin, channels);
}

// Also tallies the odd ones.
inline bool ProblemBuilder::is_usable(const VisibilityBlock& block, std::size_t row,
                                      std::size_t channel) {
  const Complex value = is_gridding_ ? block.values[row * block.channels() + channel] : 0;
  // Times zero, anything but infinity and NaN gives zero.
  if (value.real() * 0 + value.imag() * 0 != 0) {
    ++tally_.not_finite;
    return false;
  }
  return locator_.is_ordinary(channel) ||
         tally_.admits(locator_.position(channel), &block.uvw_m[3 * row],
                       block.frequency_hz[channel], options_, problem_.kernels.w);
}

void ProblemBuilder::add_channels(const VisibilityBlock& block, std::size_t row,
                                  std::uint32_t first_channel, std::size_t begin, std::size_t end) {
  if (begin == end) return;
  const std::size_t count = end - begin, first = std::exchange(count_, count_ + count);
  const bool is_mirrored = locator_.is_mirrored(begin);
  const double sign = is_mirrored ? -1 : 1;
  const double* const uvw_m = &block.uvw_m[3 * row];
  problem_.rows.resize(problem_.rows.size() + 1);
  problem_.rows.end()[-1] = {sign * uvw_m[0],
                             sign * uvw_m[1],
                             sign * uvw_m[2],
                             static_cast<std::uint32_t>(first),
                             static_cast<std::uint32_t>(count),
                             static_cast<std::uint32_t>(first_channel + begin),
                             baseline_of(block, row) % (1U << 31),
                             is_mirrored ? 1U : 0U};
  std::copy_n(&locator_.footprints()[begin], count, &problem_.footprints[first]);
  for (std::size_t n = 0; beams_ && n < count; ++n)
    problem_.beam_pairs[first + n] = beams_->pair(begin + n);
  if (!is_gridding_) return;
  const Complex* const given = &block.values[row * block.channels() + begin];
  Complex* const values = &problem_.values[first];
  if (options_.psf) std::fill_n(values, count, 1);
  for (std::size_t n = 0; !options_.psf && n < count; ++n)
    values[n] = {given[n].real(), sign * given[n].imag()};
  std::uint32_t* const cells = &cells_[first];
  for (std::size_t n = 0; n < count; ++n)
    cells[n] = counts_.handle_of(locator_.cell_x(begin + n), locator_.cell_y(begin + n));
  for (std::size_t n = 0; is_counting_ && n < count; ++n) counts_.add_one(cells[n]);
}

}  // namespace fringe::uv
