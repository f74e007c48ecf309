// The threaded, vectorised predictors. They share their inner loops, and differ in where phasors
// come from and in how the sums over sources are put together. Lanes are rows, so all lose on a
// problem with fewer rows than a vector has lanes.
#include "kernels/psv/cpu/stations.hpp"
#include "kernels/psv/cpu/tiled_problem.hpp"
#include "support/parallel.hpp"

namespace fringe::psv {
namespace {

std::size_t parts_of(std::size_t count, std::size_t size) { return (count + size - 1) / size; }

// A thread takes a few tiles through all the sources, and writes their visibilities.
template <class Real, bool may_recur>
class Fused final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    tiled_ = TiledProblem<Real>(problem, isa_named(settings.text("isa")), may_recur);
  }

  void run(const PsvValues<Real>& values) override {
    const std::size_t size = tiled_.tile_size();
    const std::size_t together =
        std::clamp<std::size_t>(tiled_.tiles() / (8 * team_size()), 1, most_tiles);
    sums_.resize(team_size() * together * size);
    parallel_for(parts_of(tiled_.tiles(), together), [&](std::size_t item) {
      const std::size_t first = item * together;
      const std::size_t count = std::min(together, tiled_.tiles() - first);
      Real* const sums = &sums_[thread_index() * together * size];
      std::fill_n(sums, count * size, Real(0));
      for (std::size_t begin = 0; begin < tiled_.sources(); begin += block_sources) {
        const std::size_t end = std::min(begin + block_sources, tiled_.sources());
        for (std::size_t k = 0; k < count; ++k)
          tiled_.add(values, first + k, begin, end, sums + k * size);
      }
      for (std::size_t k = 0; k < count; ++k) tiled_.reorder(sums + k * size, first + k, values);
    });
  }

  auto flops() const { return tiled_.flops(parts_of(tiled_.sources(), block_sources)); }
  std::optional<double> executed_flops() const override { return flops().in_real(); }

  std::vector<Counter> counters() const override {
    return {{"recurrence_fraction", tiled_.recurs() ? 1 : 0, "1"}};
  }

 private:
  // A block's fluxes stay in the L2 cache while the tiles use them.
  static constexpr std::size_t block_sources = 128;
  static constexpr std::size_t most_tiles = 16;

  TiledProblem<Real> tiled_;
  Buffer<Real> sums_;
};

template <class Real>
using Sincos = Fused<Real, false>;
template <class Real>
using Recurrence = Fused<Real, true>;
template <class Real>
using Stations = ByStation<Real, Sincos<Real>>;

// Takes and gives doubles, and computes all but the phases in float.
class Mixed final : public Predictor<double> {
 public:
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    inner_.prepare(problem, settings);
    flux_jy_.resize(problem.flux_count());
    jones_.resize(problem.jones_count());
    visibilities_.resize(problem.visibility_count());
  }

  void run(const PsvValues<double>& values) override {
    convert(values.flux_jy.data(), flux_jy_.span());
    convert(values.jones.data(), jones_.span());
    inner_.run({flux_jy_.span(), jones_.span(), visibilities_.span()});
    convert(visibilities_.data(), values.visibilities);
  }

  // Only these can be set against the peak in double.
  std::optional<double> executed_flops() const override { return inner_.flops().phase; }

  std::vector<Counter> counters() const override {
    std::vector<Counter> counters = inner_.counters();
    counters.push_back({"float_flops", inner_.flops().rest, "flop", Origin::modelled});
    return counters;
  }

 private:
  template <class From, class To>
  static void convert(const From* from, std::span<To> to) {
    parallel_ranges(to.size(), team_size(),
                    [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
                      for (std::size_t k = begin; k < end; ++k) to[k] = static_cast<To>(from[k]);
                    });
  }

  Recurrence<float> inner_;
  Buffer<float> flux_jy_;
  Buffer<std::complex<float>> jones_;
  Buffer<std::complex<float>> visibilities_;
};

// Work items sum groups of sources into memory, a reduction adds the groups, and a third stage
// reorders the result. Tiles and groups run in batches, which bounds that memory.
template <class Real>
class ThreeStages final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    tiled_ = TiledProblem<Real>(problem, isa_named(settings.text("isa")), false);
    group_sources_ = settings.integer("sources_per_item");
    groups_ = parts_of(tiled_.sources(), group_sources_);
    const std::size_t size = tiled_.tile_size();
    const std::size_t slots = settings.integer("partial_kib") * 1024 / (size * sizeof(Real));
    batch_groups_ = std::min(groups_, slots);
    batch_tiles_ = std::min(tiled_.tiles(), slots / batch_groups_);
    partials_.resize(batch_tiles_ * batch_groups_ * size);
    totals_.resize(batch_tiles_ * size);
  }

  void run(const PsvValues<Real>& values) override {
    for (std::size_t first = 0; first < tiled_.tiles(); first += batch_tiles_) {
      const std::size_t tiles = std::min(batch_tiles_, tiled_.tiles() - first);
      for (std::size_t group = 0; group < groups_; group += batch_groups_) {
        const std::size_t groups = std::min(batch_groups_, groups_ - group);
        sum_groups(values, first, tiles, group, groups);
        reduce(tiles, groups, group == 0);
      }
      parallel_for(tiles, [&](std::size_t k) {
        tiled_.reorder(&totals_[k * tiled_.tile_size()], first + k, values);
      });
    }
  }

  std::optional<double> executed_flops() const override {
    return tiled_.flops(groups_).in_real() + tiled_.additions(groups_);
  }

  std::vector<Counter> counters() const override {
    return {{"partial_bytes", static_cast<double>(partials_.span().size_bytes()), "B"}};
  }

 private:
  void sum_groups(const PsvValues<Real>& values, std::size_t first_tile, std::size_t tiles,
                  std::size_t first_group, std::size_t groups) {
    parallel_for(groups * tiles, [&](std::size_t item) {
      Real* const sums = &partials_[item * tiled_.tile_size()];
      std::fill_n(sums, tiled_.tile_size(), Real(0));
      const std::size_t begin = (first_group + item / tiles) * group_sources_;
      tiled_.add(values, first_tile + item % tiles, begin,
                 std::min(begin + group_sources_, tiled_.sources()), sums);
    });
  }

  void reduce(std::size_t tiles, std::size_t groups, bool afresh) {
    const std::size_t size = tiles * tiled_.tile_size();
    parallel_ranges(size, team_size(),
                    [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
                      Real* const totals = totals_.data();
                      if (afresh) std::fill(totals + begin, totals + end, Real(0));
                      for (std::size_t group = 0; group < groups; ++group) {
                        const Real* const partial = &partials_[group * size];
                        for (std::size_t k = begin; k < end; ++k) totals[k] += partial[k];
                      }
                    });
  }

  TiledProblem<Real> tiled_;
  std::size_t group_sources_ = 0;
  std::size_t groups_ = 0;
  std::size_t batch_groups_ = 0;
  std::size_t batch_tiles_ = 0;
  Buffer<Real> partials_;  // [group][tile]
  Buffer<Real> totals_;
};

VariantInfo vectorised(VariantInfo info) {
  info.threaded = true;
  info.dispatches_isa = true;
  return info;
}

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(predictor<Sincos>(vectorised({
      .name = "sincos",
      .idea = "A vectorised polynomial sine and cosine for every term",
  })));
  registry.add(predictor<Recurrence>(vectorised({
      .name = "recurrence",
      .idea = "A phase recurrence along evenly spaced channels, and sincos on others",
  })));
  registry.add(predictor<Stations>(vectorised({
      .name = "stations",
      .idea =
          "A phasor for each station and a product for each row; sincos where phases do not factor",
  })));
  registry.add(vectorised({
      .name = "mixed",
      .idea = "The recurrence in float between arrays of doubles, with phases reduced in double",
      .tolerance = 1e-4,
      .kernel = "psv",
      .precisions = {"f64"},
      .create = [](const Settings& /*settings*/) { return std::make_unique<Mixed>(); },
  }));
  registry.add(predictor<ThreeStages>(vectorised({
      .name = "staged",
      .idea = "Visibility, reduction and reorder stages, as in Baxter et al. (2013)",
      .parameters =
          {
              Parameter::integer("sources_per_item", 64, 1, 1'000'000,
                                 "Sources that one work item sums"),
              // The least holds the largest tile.
              Parameter::integer("partial_kib", 1 << 14, 32, 1 << 22,
                                 "The most memory for partial sums; more work runs in batches"),
          },
  })));
}

}  // namespace fringe::psv
