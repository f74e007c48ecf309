#include "kernels/uv/aw/locality.hpp"

#include <algorithm>
#include <limits>

#include "kernels/uv/aw/cache_runner.hpp"
#include "kernels/uv/aw/reuse.hpp"
#include "kernels/uv/coverage.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace fringe::uv {
namespace {

template <class Action>
double best_seconds_of(const Action& action) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 3; ++round) best = std::min(best, seconds_of(action));
  return best;
}

// Evenly spaced stretches of the threads' visibilities: at most a tenth of them, or a few hundred.
struct Sample {
  Sample(const Geometry& whole, const Groups& shares) {
    constexpr std::size_t stretches = 64;
    constexpr std::size_t most_taps = 16'384 * 225;
    const std::size_t wanted = std::min({whole.footprints.size() / 10 + 256, std::size_t{16'384},
                                         most_taps / whole.kernels->taps_per_kernel()});
    for (std::size_t stretch = 0; stretch < stretches || footprints.empty(); ++stretch) {
      const std::span<const std::uint32_t> all = shares[stretch % shares.size()];
      const std::span rest = all.subspan(all.size() * (stretch % stretches) / stretches);
      for (const std::uint32_t n : rest.first(std::min(rest.size(), wanted / stretches + 1))) {
        members.push_back(footprints.size());
        footprints.push_back(whole.footprints[n]);
        pairs.push_back(whole.beam_pairs[n]);
      }
    }
    geometry = {whole.grid_side, footprints, whole.kernels, whole.beams, pairs};
  }

  std::vector<std::uint32_t> members;
  std::vector<Footprint> footprints;
  std::vector<BeamPair> pairs;
  Geometry geometry;
};

// Times the cache's own code on a sample, with values of zero and a grid of its own.
template <class Real>
class Calibration {
 public:
  Calibration(const Geometry& whole, const Groups& shares, Isa isa, Direction direction)
      : sample_(whole, shares),
        direction_(direction),
        tables_(sample_.geometry, Convolution::exact, isa),
        grid_(whole.grid_side, sizeof(Real) == 8 ? Precision::f64 : Precision::f32,
              GridStorage::tiled),
        values_(sample_.members.size()) {
    grid_.reserve(covered_tiles(sample_.geometry));
    AwTally tally;
    costs_.beam_s = best_seconds_of([&] { tally = tables_.transform_beams(); });
    costs_.beam_s /= static_cast<double>(tally.beams);
    costs_.product_s = seconds_per_product();
    costs_.hit_s = seconds_per_hit();
  }

  double kernel_bytes() const { return tables_.transform().patch_reals() * sizeof(Real); }

  // A miss costs more in a large cache, whose slots are not in the processor's caches.
  CacheCosts costs(std::uint64_t capacity) {
    const auto [seconds, tally] = time_cache(sample_.geometry, std::min(capacity, values_.size()));
    CacheCosts costs = costs_;
    costs.miss_s = std::max(
        costs.hit_s, (seconds - costs.hit_s * tally.cache_hits - costs.product_s * tally.products) /
                         tally.convolutions);
    return costs;
  }

 private:
  std::pair<double, AwTally> time_cache(const Geometry& geometry, std::size_t capacity) {
    require_memory(capacity * kernel_bytes(), "calibrating the locality model");
    CacheRunner<Real> runner(tables_, geometry, sample_.members, capacity);
    AwTally tally;
    const double seconds = best_seconds_of([&] {
      tally = direction_ == Direction::gridding ? runner.grid(values_, grid_, locks_)
                                                : runner.degrid(grid_, values_);
    });
    return {seconds, tally};
  }

  // At the same places, all with one kernel.
  double seconds_per_hit() {
    std::vector<Footprint> footprints = sample_.footprints;
    for (Footprint& footprint : footprints) footprint.kernel = footprints[0].kernel;
    const std::vector<BeamPair> pairs(footprints.size(), sample_.pairs[0]);
    Geometry same = sample_.geometry;
    same.footprints = footprints;
    same.beam_pairs = pairs;
    return time_cache(same, 1).first / static_cast<double>(footprints.size());
  }

  double seconds_per_product() const {
    std::vector<BeamPair> pairs = sample_.pairs;
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    Convolver<Real> convolver(tables_);
    Buffer<Real> patch(tables_.transform().patch_reals());
    Buffer<Real> product(tables_.transform().spectrum_reals());
    const double seconds = best_seconds_of([&] {
      for (const BeamPair pair : pairs) convolver.product(pair, patch.data(), product.data());
    });
    return seconds / static_cast<double>(pairs.size());
  }

  Sample sample_;
  Direction direction_;
  AwTables<Real> tables_;
  Grid grid_;
  WindowLocks locks_;
  std::vector<Complex> values_;
  CacheCosts costs_{};
};

double beams_in_use(const Geometry& geometry) {
  std::vector<char> is_used(geometry.beams->size());
  for (const BeamPair& pair : geometry.beam_pairs) is_used[pair.first] = is_used[pair.second] = 1;
  return static_cast<double>(std::ranges::count(is_used, 1));
}

template <class Real>
std::vector<LocalityPrediction> predict(const Geometry& geometry,
                                        std::span<const std::uint64_t> caches, const Groups& shares,
                                        Isa isa, Direction direction) {
  require_memory(geometry.footprints.size() * ReuseProfile::most_bytes_per_visibility,
                 "the locality model");
  std::vector<ReuseProfile> profiles(shares.size());
  parallel_for(shares.size(),
               [&](std::size_t share) { profiles[share] = ReuseProfile(geometry, shares[share]); });
  const double beams = beams_in_use(geometry);
  Calibration<Real> calibration(geometry, shares, isa, direction);
  std::vector<LocalityPrediction> predictions;
  for (const std::uint64_t cache : caches) {
    const CacheCosts costs = calibration.costs(share_of_cache(cache, 0, shares.size()));
    LocalityPrediction all{.cache = cache, .costs = costs};
    for (std::size_t share = 0; share < shares.size(); ++share) {
      const ReuseProfile& profile = profiles[share];
      const std::uint64_t capacity = share_of_cache(cache, share, shares.size());
      const std::uint64_t misses = profile.misses(capacity);
      const std::uint64_t hits = shares[share].size() - misses;
      const std::uint64_t products = profile.products(capacity);
      all.hits += hits;
      all.misses += misses;
      all.products += products;
      all.bytes += std::min(capacity, profile.distinct_kernels()) * calibration.kernel_bytes();
      all.seconds = std::max(all.seconds, beams * costs.beam_s + hits * costs.hit_s +
                                              misses * costs.miss_s + products * costs.product_s);
    }
    predictions.push_back(all);
  }
  return predictions;
}

}  // namespace

std::vector<LocalityPrediction> predict_locality(const Geometry& geometry,
                                                 std::span<const std::uint64_t> caches,
                                                 const Settings& settings, std::size_t threads,
                                                 Direction direction) {
  return (settings.text("precision") == "f32"
              ? predict<float>
              : predict<double>)(geometry, caches, cache_shares(geometry, threads),
                                 isa_named(settings.text("isa")), direction);
}

}  // namespace fringe::uv
