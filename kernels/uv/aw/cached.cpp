// The gridder and degridder aw-cache. They keep the most recently used combined kernels, and
// convolve by FFT on a miss. They lose where few visibilities share both their A-kernels and their
// w-kernel, as in the SOW's snapshot.

#include <fmt/format.h>

#include "fringe/degridding.hpp"
#include "fringe/error.hpp"
#include "fringe/gridding.hpp"
#include "kernels/uv/aw/cache_runner.hpp"
#include "kernels/uv/aw/locality.hpp"
#include "kernels/uv/aw/operator.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

template <class Interface, class Real>
class Cached : public AwOperator<Interface, Real> {
 public:
  void prepare(const Geometry& geometry, const Settings& settings) override {
    geometry_ = geometry;
    settings_ = settings;
    runners_.clear();
    const AwTables<Real>& tables = this->make_tables(geometry, settings, Convolution::exact);
    shares_ = std::make_unique<Groups>(cache_shares(geometry, team_size()));
    const std::uint64_t cache = geometry.beams == nullptr ? 0 : settings.integer("cache");
    std::vector<std::size_t> capacities;
    for (std::size_t share = 0; share < shares_->size(); ++share) {
      capacities.push_back(std::min<std::uint64_t>(share_of_cache(cache, share, shares_->size()),
                                                   (*shares_)[share].size()));
    }
    const double slots = std::accumulate(capacities.begin(), capacities.end(), 0.0);
    require_memory(slots * (kernel_bytes() + Lru::most_bytes_per_slot),
                   fmt::format("a cache of {:.0f} combined kernels", slots));
    for (std::size_t share = 0; share < shares_->size(); ++share) {
      runners_.push_back(std::make_unique<CacheRunner<Real>>(tables, geometry, (*shares_)[share],
                                                             capacities[share]));
    }
  }

  // The model runs only here, outside both timed parts.
  std::vector<Counter> counters() const override {
    std::vector<Counter> counters = this->tally_.counters();
    if (geometry_.beams == nullptr) return counters;
    double held = 0;
    for (const auto& runner : runners_) held += static_cast<double>(runner->kernels_held());
    counters.insert(counters.end(), {{"cache_hits", this->tally_.cache_hits, ""},
                                     {"cache_misses", this->tally_.convolutions, ""},
                                     {"cache_bytes", held * kernel_bytes(), "B"}});
    std::optional<LocalityPrediction> model;
    std::string reason;
    try {
      if (settings_.flag("model")) {
        const std::uint64_t cache = settings_.integer("cache");
        model = predict_locality(geometry_, {&cache, 1}, settings_, runners_.size(), direction)[0];
      } else {
        reason = "the parameter model is false";
      }
    } catch (const InputError& error) {
      reason = error.what();
    }
    const auto add = [&](const char* name, auto LocalityPrediction::*member, const char* unit) {
      counters.push_back({name, std::nullopt, unit, Origin::modelled, reason});
      if (model) counters.back().value = (*model).*member;
    };
    add("modelled_misses", &LocalityPrediction::misses, "");
    add("modelled_bytes", &LocalityPrediction::bytes, "B");
    add("modelled_seconds", &LocalityPrediction::seconds, "s");
    return counters;
  }

 protected:
  // Calls visit(runner) for each share, on the whole team.
  template <class Visit>
  void run_shares(const Visit& visit) {
    this->tally_ = this->tables_->transform_beams();
    std::vector<AwTally> tallies(runners_.size());
    parallel_for(runners_.size(),
                 [&](std::size_t share) { tallies[share] = visit(*runners_[share]); });
    for (const AwTally& tally : tallies) this->tally_ += tally;
  }

 private:
  static constexpr Direction direction =
      std::is_same_v<Interface, Gridder> ? Direction::gridding : Direction::degridding;

  double kernel_bytes() const { return this->tables_->transform().patch_reals() * sizeof(Real); }

  Geometry geometry_;
  Settings settings_;
  std::unique_ptr<Groups> shares_;
  std::vector<std::unique_ptr<CacheRunner<Real>>> runners_;
};

template <class Real>
class CachedGridder final : public Cached<Gridder, Real> {
 public:
  void run(std::span<const Complex> values, Grid& grid) override {
    this->run_shares([&](CacheRunner<Real>& runner) { return runner.grid(values, grid, locks_); });
  }

 private:
  WindowLocks locks_;
};

template <class Real>
class CachedDegridder final : public Cached<Degridder, Real> {
 public:
  void run(const Grid& grid, std::span<Complex> values) override {
    this->run_shares([&](CacheRunner<Real>& runner) { return runner.degrid(grid, values); });
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  const VariantInfo info{
      .name = "aw-cache",
      .idea = "Aw in the input's order, with an LRU cache of combined kernels",
      .parameters = {Parameter::integer("cache", 128, 0, 4'000'000'000,
                                        "Combined kernels kept, by all threads together"),
                     Parameter::flag("model", true,
                                     "Afterwards, also predict the misses, bytes and time")},
      .threaded = true,
      .dispatches_isa = true};
  registry.add(gridder<CachedGridder>(info));
  registry.add(degridder<CachedDegridder>(info));
}

}  // namespace fringe::uv
