#include "kernels/gridding/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringe/error.hpp"
#include "kernels/gridding/beam_finder.hpp"
#include "kernels/gridding/cell_counts.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::gridding {
namespace {

constexpr std::size_t max_visibilities = std::numeric_limits<std::uint32_t>::max() - 8;

class ProblemBuilder {
 public:
  ProblemBuilder(std::string name, Kernels kernels, const ProblemOptions& options)
      : name_(std::move(name)),
        options_(options),
        is_gridding_(options.direction == Direction::gridding),
        problem_{grid_side(options.theta, options.lambda), options.lambda, std::move(kernels)},
        locator_(problem_.grid_side, options.lambda, problem_.kernels.w),
        counts_(problem_.grid_side),
        room_bytes_(available_bytes()) {
    if (problem_.kernels.beams)
      beams_.emplace(name_, *problem_.kernels.beams, problem_.kernels.w.support);
  }

  void add(const VisibilityBlock& block) {
    make_room(count_ + block.values.size());
    positions_.resize(block.channels());
    const std::uint32_t first_channel = place_of(block.frequency_hz);
    if (beams_) beams_->start_block(block);
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* uvw_m = &block.uvw_m[3 * row];
      const double length_km =
          std::sqrt(uvw_m[0] * uvw_m[0] + uvw_m[1] * uvw_m[1] + uvw_m[2] * uvw_m[2]) / 1000;
      if (std::isfinite(length_km) &&
          (length_km < options_.min_baseline_km || length_km >= options_.max_baseline_km)) {
        leave_out(unselected_, block.channels());
      } else if (beams_ && !std::isfinite(block.time_mjd.at(row))) {
        leave_out(not_finite_, block.channels());
      } else {
        add_row(block, row, first_channel);
      }
    }
    ++blocks_;
  }

  Problem finish() {
    report();
    make_room(count_);
    if (is_gridding_) {
      parallel_ranges(count_, team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        for (std::size_t n = begin; n < end; ++n) problem_.values[n] /= counts_.count(cells_[n]);
      });
    }
    return std::move(problem_);
  }

 private:
  void make_room(std::size_t count) {
    if (count > max_visibilities) {
      throw InputError(fmt::format("{}: more than the limit of {} visibilities; select fewer",
                                   name_, max_visibilities));
    }
    const double each = bytes_per_visibility + (beams_ ? sizeof(BeamPair) : 0);
    if (static_cast<double>(count) * each +
            static_cast<double>(problem_.rows.size() * sizeof(Row)) >
        room_bytes_) {
      throw InputError(fmt::format(
          "{}: needs more than the {} of memory available, which holds {:.0f} visibilities; select "
          "fewer by baseline length",
          name_, with_prefix(room_bytes_, "B"), room_bytes_ / each));
    }
    problem_.footprints.resize(count);
    problem_.values.resize(count);
    if (beams_) problem_.beam_pairs.resize(count);
    if (is_gridding_) cells_.resize(count);
  }

  // Where the problem keeps these frequencies. Most baselines share theirs with many others.
  std::uint32_t place_of(const std::vector<double>& frequency_hz) {
    std::vector<double>& all = problem_.frequency_hz;
    const auto [known, is_new] = channel_lists_.try_emplace(frequency_hz.size(), all.size());
    if (is_new || !std::equal(frequency_hz.begin(), frequency_hz.end(), &all[known->second])) {
      known->second = all.size();
      all.insert(all.end(), frequency_hz.begin(), frequency_hz.end());
    }
    return static_cast<std::uint32_t>(known->second);
  }

  // Without labels, each block is taken for a baseline.
  std::uint32_t baseline_of(const VisibilityBlock& block, std::size_t row) {
    if (block.antenna1.empty()) return blocks_;
    const std::pair antennas(block.antenna1[row], block.antenna2[row]);
    return baselines_.try_emplace(antennas, baselines_.size()).first->second;
  }

  void leave_out(std::uint64_t& reason, std::uint64_t count) {
    reason += count;
    if (is_gridding_) return;
    if (problem_.gaps.empty() || problem_.gaps.back().before != count_)
      problem_.gaps.push_back({count_, 0});
    problem_.gaps.back().count += count;
  }

  void add_row(const VisibilityBlock& block, std::size_t row, std::uint32_t first_channel) {
    const double* uvw_m = &block.uvw_m[3 * row];
    const Complex* values = &block.values[row * block.channels()];
    locator_.locate(uvw_m, block.frequency_hz, is_gridding_, positions_.data());
    if (beams_) beams_->start_row(block, row);
    Row* open = nullptr;
    for (std::uint32_t channel = 0; channel < positions_.size(); ++channel) {
      const Position& position = positions_[channel];
      const Complex value = is_gridding_ ? values[channel] : 0;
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
        cells_[count_] = counts_.add(position.cell_x, position.cell_y);
      }
      ++count_;
    }
  }

  // Also keeps what report() says of the odd ones.
  bool is_usable(const Position& position, Complex value, const double* uvw_m,
                 double frequency_hz) {
    const auto wavelengths = [&](int axis) {
      return std::abs(uvw_m[axis] * frequency_hz / speed_of_light_m_per_s);
    };
    // Times zero, anything but infinity and NaN gives zero.
    if (position.place == Position::Place::not_finite || value.real() * 0 + value.imag() * 0 != 0) {
      leave_out(not_finite_, 1);
      return false;
    }
    if (position.place == Position::Place::outside) {
      leave_out(outside_, 1);
      largest_uv_ = std::max({largest_uv_, wavelengths(0), wavelengths(1)});
      return false;
    }
    if (position.beyond_planes && problem_.kernels.w.taps.size() > 1) {
      ++beyond_planes_;
      largest_w_ = std::max(largest_w_, wavelengths(2));
    }
    return true;
  }

  void report() {
    const KernelTable& kernels = problem_.kernels.w;
    const auto warn = [&](const std::string& text) {
      problem_.warnings.push_back(name_ + ": " + text);
    };
    if (outside_ > 0) {
      const std::string leave =
          fmt::format("{} visibilities whose footprint leaves the {} x {} grid", outside_,
                      problem_.grid_side, problem_.grid_side);
      const double lambda = lambda_to_hold(largest_uv_, options_.theta, kernels.support);
      if (!options_.clip) {
        throw InputError(fmt::format("{}: {}; lambda {} would hold them, or drop them with {}",
                                     name_, leave, lambda, options_.clip_remedy));
      }
      warn(fmt::format("dropped {}; lambda {} would hold them", leave, lambda));
    }
    if (count_ == 0) {
      throw InputError(fmt::format(
          "{}: no usable visibilities ({} outside the baseline bounds, {} not finite, {} off the "
          "grid)",
          name_, unselected_, not_finite_, outside_));
    }
    if (not_finite_ > 0) warn(fmt::format("dropped {} non-finite visibilities", not_finite_));
    if (beyond_planes_ > 0) {
      warn(
          fmt::format("{} visibilities have w beyond the planes ({} to {}), up to |w| = {:.1f}; "
                      "they take the closest plane",
                      beyond_planes_, kernels.plane_w.front(), kernels.plane_w.back(), largest_w_));
    }
  }

  std::string name_;
  const ProblemOptions& options_;
  bool is_gridding_;
  Problem problem_;
  Locator locator_;
  std::optional<BeamFinder> beams_;
  std::vector<Position> positions_;
  CellCounts counts_;
  Buffer<std::uint32_t> cells_;                       // Each visibility's handle in counts_.
  std::map<std::size_t, std::size_t> channel_lists_;  // Where the latest of each length starts.
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> baselines_;
  double room_bytes_;
  std::uint32_t blocks_ = 0;
  std::size_t count_ = 0;
  std::uint64_t unselected_ = 0;
  std::uint64_t not_finite_ = 0;
  std::uint64_t outside_ = 0;
  std::uint64_t beyond_planes_ = 0;
  double largest_uv_ = 0;
  double largest_w_ = 0;
};

}  // namespace

Problem make_problem(const VisibilitySource& source, Kernels kernels,
                     const ProblemOptions& options) {
  ProblemBuilder builder(source.name, std::move(kernels), options);
  source.read([&](const VisibilityBlock& block) { builder.add(block); });
  return builder.finish();
}

}  // namespace fringe::gridding
