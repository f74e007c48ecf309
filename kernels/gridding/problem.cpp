// Built with -ffp-contract=off: a fused multiply-add would move positions that lie on a tie.
#include "kernels/gridding/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "fringe/error.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::gridding {
namespace {

constexpr std::size_t max_visibilities = std::numeric_limits<std::uint32_t>::max() - 8;

// Exact for |x| < 2^31. Baseline x86-64 has no instruction for either, and libm's call is slow.
int floor_to_int(double x) {
  const int truncated = static_cast<int>(x);
  return truncated - (truncated > x ? 1 : 0);
}
int round_half_even(double x) { return static_cast<int>((x + 0x1.8p52) - 0x1.8p52); }

// How many visibilities each cell holds, stored only for tiles that hold any.
class CellCounts {
 public:
  explicit CellCounts(int side)
      : tiles_per_side_((side + 2 * margin) / tile + 1),
        slots_(tiles_per_side_ * tiles_per_side_) {}

  // Counts one more, and returns a handle for count(). REQUIRES: -margin <= x, y < side + margin.
  std::uint32_t add(int x, int y) {
    const unsigned column = x + margin;
    const unsigned row = y + margin;
    std::uint32_t& slot = slots_[row / tile * tiles_per_side_ + column / tile];
    if (slot == 0) slot = new_slot();
    const std::uint32_t handle = (slot - 1) * tile * tile + row % tile * tile + column % tile;
    ++counts_[handle];
    return handle;
  }

  std::uint32_t count(std::uint32_t handle) const { return counts_[handle]; }

 private:
  static constexpr int margin = 4;  // A cell before mirroring may lie just outside the grid.
  static constexpr unsigned tile = Grid::tile_side;

  std::uint32_t new_slot() {
    const std::size_t size = counts_.size() + std::size_t{tile} * tile;
    if (size > max_visibilities) throw InputError("the visibilities cover more than 2^32 cells");
    // Checked now and then, at what these cells will take in the grid.
    if (size % (std::size_t{1} << 22) == 0) {
      require_memory(static_cast<double>(size) * sizeof(Complex), "the occupied part of the grid");
    }
    counts_.resize(size);
    return static_cast<std::uint32_t>(size / tile / tile);
  }

  std::size_t tiles_per_side_;
  Buffer<std::uint32_t> slots_;
  Buffer<std::uint32_t> counts_;
};

// The closest w-plane; the lower of two at a tie.
class PlaneFinder {
 public:
  explicit PlaneFinder(const std::vector<double>& plane_w)
      : plane_w_(plane_w), last_(plane_w.size() - 1) {
    const std::size_t step = std::min<std::size_t>(1, last_);
    lowest_ = plane_w[0] - (plane_w[step] - plane_w[0]) / 2;
    highest_ = plane_w[last_] + (plane_w[last_] - plane_w[last_ - step]) / 2;
  }

  std::uint32_t closest(double w) {
    // Neighbouring channels nearly always fall between the same two planes.
    if (!(plane_w_[below_] <= w && below_ < last_ && w < plane_w_[below_ + 1])) {
      if (w >= plane_w_[last_]) return static_cast<std::uint32_t>(last_);
      if (w <= plane_w_[0]) return 0;
      below_ = std::ranges::upper_bound(plane_w_, w) - plane_w_.begin() - 1;
    }
    const bool above = plane_w_[below_ + 1] - w < w - plane_w_[below_];
    return static_cast<std::uint32_t>(below_ + (above ? 1 : 0));
  }

  // More than half a step past the first or last plane.
  bool is_beyond(double w) const { return w < lowest_ || w > highest_; }

 private:
  const std::vector<double>& plane_w_;
  std::size_t last_;
  std::size_t below_ = 0;
  double lowest_;
  double highest_;
};

class ProblemBuilder {
 public:
  ProblemBuilder(std::string name, KernelTable kernels, const ProblemOptions& options)
      : name_(std::move(name)),
        options_(options),
        problem_{grid_side(options.theta, options.lambda), std::move(kernels), {}, {}, {}},
        planes_(problem_.kernels.plane_w),
        counts_(problem_.grid_side),
        room_bytes_(available_bytes()) {}

  void add(const VisibilityBlock& block) {
    make_room(count_ + block.values.size());
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* uvw_m = &block.uvw_m[3 * row];
      const double length_km =
          std::sqrt(uvw_m[0] * uvw_m[0] + uvw_m[1] * uvw_m[1] + uvw_m[2] * uvw_m[2]) / 1000;
      if (std::isfinite(length_km) &&
          (length_km < options_.min_baseline_km || length_km >= options_.max_baseline_km)) {
        unselected_ += block.channels();
      } else {
        add_row(uvw_m, block.frequency_hz, &block.values[row * block.channels()]);
      }
    }
  }

  Problem finish() {
    report();
    make_room(count_);
    parallel_ranges(count_, team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t n = begin; n < end; ++n) problem_.values[n] /= counts_.count(cells_[n]);
    });
    return std::move(problem_);
  }

 private:
  void make_room(std::size_t count) {
    if (count > max_visibilities) {
      throw InputError(fmt::format("{}: more than the limit of {} visibilities; select fewer",
                                   name_, max_visibilities));
    }
    if (static_cast<double>(count) * bytes_per_visibility > room_bytes_) {
      throw InputError(fmt::format(
          "{}: needs more than the {} of memory available, which holds {:.0f} visibilities; select "
          "fewer by baseline length",
          name_, with_prefix(room_bytes_, "B"), room_bytes_ / bytes_per_visibility));
    }
    problem_.footprints.resize(count);
    problem_.values.resize(count);
    cells_.resize(count);
  }

  void add_row(const double* uvw_m, const std::vector<double>& frequency_hz,
               const Complex* values) {
    const int side = problem_.grid_side;
    const int support = problem_.kernels.support;
    const int over = problem_.kernels.oversampling;
    const int centre = side / 2;
    const double half_step = 0.5 / over;
    // Rounding can put an offset a hair outside its cell.
    const auto offset = [&](double position, int cell) {
      return std::clamp(round_half_even((position - cell) * over), 0, over - 1);
    };
    for (std::size_t channel = 0; channel < frequency_hz.size(); ++channel) {
      const double u = uvw_m[0] * frequency_hz[channel] / speed_of_light_m_per_s;
      const double v = uvw_m[1] * frequency_hz[channel] / speed_of_light_m_per_s;
      const double w = uvw_m[2] * frequency_hz[channel] / speed_of_light_m_per_s;
      Complex value = values[channel];
      // Times zero, anything but infinity and NaN gives zero.
      if (u * 0 + v * 0 + w * 0 + value.real() * 0 + value.imag() * 0 != 0) {
        ++not_finite_;
        continue;
      }
      const double du = u / options_.lambda * side;
      const double dv = v / options_.lambda * side;
      const double sign = v < 0 ? -1 : 1;
      const double x = centre + sign * du;
      const double y = centre + sign * dv;
      const bool near = std::abs(du) <= side && std::abs(dv) <= side;
      const int left = near ? floor_to_int(x + half_step) - support / 2 : -1;
      const int top = near ? floor_to_int(y + half_step) - support / 2 : -1;
      if (left < 0 || top < 0 || left + support > side || top + support > side) {
        ++outside_;
        largest_uv_ = std::max({largest_uv_, std::abs(u), std::abs(v)});
        continue;
      }
      if (planes_.is_beyond(sign * w)) {
        ++beyond_planes_;
        largest_w_ = std::max(largest_w_, std::abs(w));
      }
      const std::uint32_t kernel =
          (planes_.closest(sign * w) * over + offset(y, top + support / 2)) * over +
          offset(x, left + support / 2);
      if (options_.psf) value = 1;
      problem_.footprints[count_] = {left, top, kernel};
      problem_.values[count_] = {value.real(), sign * value.imag()};
      cells_[count_++] =
          counts_.add(floor_to_int(centre + du + 0.5), floor_to_int(centre + dv + 0.5));
    }
  }

  void report() {
    const KernelTable& kernels = problem_.kernels;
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
    const bool ignores_w = kernels.taps.size() == 1;
    if (beyond_planes_ > 0 && !ignores_w) {
      warn(
          fmt::format("{} visibilities have w beyond the planes ({} to {}), up to |w| = {:.1f}; "
                      "they take the closest plane",
                      beyond_planes_, kernels.plane_w.front(), kernels.plane_w.back(), largest_w_));
    }
  }

  std::string name_;
  const ProblemOptions& options_;
  Problem problem_;
  PlaneFinder planes_;
  CellCounts counts_;
  Buffer<std::uint32_t> cells_;  // Each visibility's handle in counts_.
  double room_bytes_;
  std::size_t count_ = 0;
  std::uint64_t unselected_ = 0;
  std::uint64_t not_finite_ = 0;
  std::uint64_t outside_ = 0;
  std::uint64_t beyond_planes_ = 0;
  double largest_uv_ = 0;
  double largest_w_ = 0;
};

}  // namespace

int grid_side(double theta, double lambda) {
  const double side = std::nearbyint(theta * lambda);
  if (!(theta > 0 && side >= 1 && side <= Grid::max_side)) {
    throw InputError(
        fmt::format("theta {} and lambda {} give a grid side of {}; both must be "
                    "positive, and their product between 1 and the limit of {}",
                    theta, lambda, side, Grid::max_side));
  }
  return static_cast<int>(side);
}

double lambda_to_hold(double largest_uv, double theta, int support) {
  const double least = 2 * largest_uv + (support + 4) / theta;
  const double step = std::max(1.0, std::pow(10.0, std::floor(std::log10(least)) - 2));
  return std::ceil(least / step) * step;
}

Problem make_problem(const VisibilitySource& source, KernelTable kernels,
                     const ProblemOptions& options) {
  ProblemBuilder builder(source.name, std::move(kernels), options);
  source.read([&](const VisibilityBlock& block) { builder.add(block); });
  return builder.finish();
}

std::vector<std::uint32_t> covered_tiles(const Geometry& geometry) {
  const std::uint32_t per_side = (geometry.grid_side + Grid::tile_side - 1) / Grid::tile_side;
  const int reach = geometry.kernels->support - 1;
  std::vector<std::atomic<bool>> covered(std::size_t{per_side} * per_side);
  parallel_ranges(geometry.footprints.size(), team_size(),
                  [&](std::size_t, std::size_t begin, std::size_t end) {
                    Footprint previous{-1, -1, 0};
                    for (const Footprint& f : geometry.footprints.subspan(begin, end - begin)) {
                      // Most lie on the same tiles as the one before.
                      const int changed = (f.x ^ previous.x) | (f.y ^ previous.y) |
                                          ((f.x + reach) ^ (previous.x + reach)) |
                                          ((f.y + reach) ^ (previous.y + reach));
                      if (static_cast<unsigned>(changed) < Grid::tile_side) continue;
                      previous = f;
                      for (int row = f.y / Grid::tile_side; row <= (f.y + reach) / Grid::tile_side;
                           ++row) {
                        for (int column = f.x / Grid::tile_side;
                             column <= (f.x + reach) / Grid::tile_side; ++column) {
                          std::atomic<bool>& flag = covered[row * per_side + column];
                          if (!flag.load(std::memory_order_relaxed))
                            flag.store(true, std::memory_order_relaxed);
                        }
                      }
                    }
                  });
  std::vector<std::uint32_t> tiles;
  for (std::uint32_t tile = 0; tile < covered.size(); ++tile) {
    if (covered[tile].load(std::memory_order_relaxed)) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace fringe::gridding
