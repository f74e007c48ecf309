#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/common/typed_kernel.hpp"
#include "kernels/psv/workload.hpp"
#include "support/random.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/psv/forms.hpp"

namespace fringe::psv {
namespace {

Changes sized(int sources, int rows, int channels, Changes others = {}) {
  others.insert({{"sources", sources}, {"rows", rows}, {"channels", channels}});
  return others;
}

struct Outcome {
  Check check;  // Of the last pass.
  Work work;
};

// Each set of inputs is written once.
const fs::path& folder_for(const Settings& settings) {
  static std::map<std::string, Scratch> folders;
  std::string key;
  for (const Parameter& parameter : kernel().info().parameters)
    key += to_text(settings.values().at(parameter.name)) + ' ';
  if (!folders.contains(key)) kernel().write_inputs(settings, {}, folders[key].path());
  return folders[key].path();
}

Outcome outcome_of(std::unique_ptr<Variant> variant, const Settings& settings, int passes = 1) {
  const std::unique_ptr<Trial> trial =
      kernel().open(settings, folder_for(settings), std::move(variant));
  trial->prepare();
  for (int pass = 0; pass < passes; ++pass) {
    trial->reset();
    trial->run();
  }
  return {trial->check(), trial->work()};
}

Outcome outcome_of(const std::string& variant, const Changes& changes, int passes = 1) {
  const Settings settings = settings_for(variant, changes);
  return outcome_of(registry().variant("psv", variant).create(settings), settings, passes);
}

TEST(Psv, EveryVariantMatchesTheRightAnswer) {
  // One source hides no error of a phasor. 139 channels need several tiles, 70 sources several
  // chunks and slices, and 67 rows of 64 channels several blocks.
  const std::vector<Changes> cases{
      sized(1, 1, 1),
      sized(1, 5, 139),
      sized(1, 67, 64),
      sized(70, 3, 7),
      sized(5, 3, 9, {{"uneven", true}}),
      sized(5, 7, 6, {{"gaussians", true}}),
      sized(4, 7, 5, {{"gaussians", true}, {"smearing", true}}),
  };
  for (const VariantInfo* variant : registry().variants("psv")) {
    in_every_form(*variant, [&](const Changes& form, double limit) {
      for (const char* stokes : {"i", "full"}) {
        for (std::size_t k = 0; k < cases.size(); ++k) {
          Changes changes = cases[k];
          changes.insert(form.begin(), form.end());
          changes["stokes"] = stokes;
          const Check check = outcome_of(variant->name, changes, k == 5 ? 2 : 1).check;
          EXPECT_LE(check.error, limit) << stokes << " case " << k;
          EXPECT_EQ(check.checked_fraction, 1);
        }
      }
    });
  }
}

// Channels that fall or rise, a row of zeros, a source at the centre, and Gaussians from a tenth of
// the fringe spacing to hundreds of it.
template <class Real>
double error_of_envelopes(Isa isa, std::uint64_t seed) {
  Random random(seed);
  std::vector<PsvProblem::Vector> directions{{0, 0, 0}}, uvw_m{{0, 0, 0}}, rates{{0, 0, 0}};
  std::vector<PsvProblem::Shape> shapes{{}};
  for (int n = 1; n < 19; ++n) {
    directions.push_back(
        {0.05 * random.normal(), 0.05 * random.normal(), -1e-3 * random.uniform()});
    shapes.push_back(
        {n % 3 == 0 ? 0 : 1e-4 * std::pow(1.5, n), n % 3 == 0 ? 0 : 5e-5, random.uniform()});
    uvw_m.push_back({300 * random.normal(), 300 * random.normal(), 30 * random.normal()});
    rates.push_back({random.normal(), random.normal(), random.normal()});
  }
  std::vector<double> frequency_hz(71), widths_hz(71, 1e6);
  for (int k = 0; k < 71; ++k) frequency_hz[k] = seed % 2 == 0 ? 7e7 + 1e6 * k : 14e7 - 1e6 * k;
  PsvProblem problem{.stokes = seed % 3 == 0 ? PsvProblem::Stokes::full : PsvProblem::Stokes::i,
                     .directions = directions,
                     .uvw_m = uvw_m,
                     .frequency_hz = frequency_hz,
                     .shapes = shapes,
                     .integration_s = 30};
  if (seed / 2 % 2 == 1) problem.uvw_m_per_s = rates;
  if (seed / 4 % 2 == 1) problem.channel_width_hz = widths_hz;
  std::vector<Real> flux_jy(problem.flux_count());
  for (Real& flux : flux_jy) flux = static_cast<Real>(random.normal());
  const auto predicted_by = [&](const char* name) {
    const Settings settings =
        settings_for(name, {{"precision", std::string(sizeof(Real) == 4 ? "f32" : "f64")},
                            {"isa", std::string(name_of(isa))}});
    const auto predictor =
        variant_as<Predictor<Real>>(registry().variant("psv", name).create(settings));
    std::vector<std::complex<Real>> visibilities(problem.visibility_count());
    predictor->prepare(problem, settings);
    predictor->run({flux_jy, {}, visibilities});
    return visibilities;
  };
  const auto expected = predicted_by("reference"), found = predicted_by("recurrence");
  double worst = 0, largest = 0;
  for (std::size_t n = 0; n < found.size(); ++n) {
    if (const double error = std::abs(found[n] - expected[n]);
        !(error <= worst) && !std::isnan(worst))
      worst = error;
    largest = std::max<double>(largest, std::abs(expected[n]));
  }
  return worst / largest;
}

TEST(Psv, EnvelopesByRecurrenceMatchTheEquation) {
  for (const Isa isa : host_isas()) {
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      EXPECT_LE(error_of_envelopes<double>(isa, seed), 2e-12) << name_of(isa) << seed;
      EXPECT_LE(error_of_envelopes<float>(isa, seed), 3e-5) << name_of(isa) << seed;
    }
  }
}

TEST(Psv, CpuVariantsMatchAcrossBlocksAndBatches) {
  const Changes batched{{"sources_per_item", 7}, {"partial_kib", 32}, {"stokes", "full"}};
  for (const char* name : {"recurrence", "staged"}) {
    in_every_form(registry().variant("psv", name), [&](Changes form, double limit) {
      EXPECT_LE(outcome_of(name, sized(5, 530, 3, form), 2).check.error, limit);
      form.insert(batched.begin(), batched.end());
      EXPECT_LE(outcome_of(name, sized(133, 3, 67, form), 2).check.error, limit);
    });
  }
  EXPECT_LE(outcome_of("staged", sized(133, 3, 67, batched)).work.counters.at(0).value, 32 * 1024);
}

TEST(Psv, StationsFactorsPointSourcesAndFallsBackOtherwise) {
  in_every_form(registry().variant("psv", "stations"), [](const Changes& form, double limit) {
    for (auto [changes, factored] :
         {std::pair(sized(1, 2051, 1, {{"stations", 9}}), 1),
          std::pair(sized(11, 14, 19, {{"stations", 5}, {"uneven", true}, {"stokes", "full"}}), 1),
          std::pair(sized(3, 7, 3, {{"stations", 5}, {"gaussians", true}}), 0),
          std::pair(sized(3, 7, 3, {{"stations", 5}, {"smearing", true}}), 0)}) {
      changes.insert(form.begin(), form.end());
      const Outcome outcome = outcome_of("stations", changes, 2);
      EXPECT_LE(outcome.check.error, limit);
      EXPECT_EQ(outcome.work.counters.at(0).value, factored);
    }
  });
}

TEST(Psv, TheRecurrenceSavesFlopsOnEvenChannelsAlone) {
  const auto flops = [](const char* name, bool uneven) {
    return outcome_of(name, sized(4, 1, 70, {{"uneven", uneven}}), 0).work.executed_flops;
  };
  EXPECT_LT(flops("recurrence", false), flops("sincos", false) / 3);
  EXPECT_EQ(flops("recurrence", true), flops("sincos", true));
}

TEST(Psv, StagedKeepsWithinItsScratchInAnyBlockShape) {
  for (const char* accumulation : {"shared", "global"}) {
    const Outcome outcome = outcome_of("cuda-staged",
                                       sized(23, 5, 5,
                                             {{"stokes", "full"},
                                              {"accumulation", accumulation},
                                              {"sources_per_thread", 3},
                                              {"block_channels", 3},
                                              {"block_rows", 2},
                                              {"block_sources", 2},
                                              {"scratch_kib", 3}}),
                                       2);
    EXPECT_LE(outcome.check.error, 1e-11) << accumulation;
    EXPECT_LE(outcome.work.counters.at(0).value, 3 * 1024);
  }
}

TEST(Psv, FusedRecursWhereItCan) {
  const auto fraction = [](const Changes& changes) {
    return outcome_of("cuda-fused", sized(4, 1, 7, changes), 0).work.counters.at(0).value;
  };
  EXPECT_EQ(fraction({}), 1);
  EXPECT_EQ(fraction({{"gaussians", true}}), 0.5);
  EXPECT_EQ(fraction({{"uneven", true}}), 0);
  EXPECT_EQ(fraction({{"smearing", true}}), 0);
}

TEST(Psv, RefusesWhatDoesNotFit) {
  EXPECT_THAT([] { outcome_of("reference", sized(10'000'000, 100'000'000, 64)); },
              refuses("terms; give at most"));
  EXPECT_THAT([] { outcome_of("reference", sized(1, 100'000'000, 65536)); },
              refuses("100000000 rows"));
  EXPECT_THAT(
      [] {
        outcome_of("cuda-staged", sized(1, 1, 1, {{"block_rows", 17}}));
      },
      refuses("544 threads"));
  EXPECT_THAT(
      [] {
        outcome_of("cuda-staged", sized(1, 1, 64, {{"scratch_kib", 1}}));
      },
      refuses("give at least 2"));
  EXPECT_THAT([] { kernel().data_files({}, "folder"); }, refuses("leave the data out"));
}

// The reference, with a fault.
struct Faulty final : Predictor<double> {
  using Fault = std::function<void(std::span<Complex>)>;
  explicit Faulty(Fault spoil) : fault(std::move(spoil)) {}

  Predictor<double>& inner() const { return dynamic_cast<Predictor<double>&>(*reference); }
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    reference = registry().variant("psv", "reference").create(settings);
    inner().prepare(problem, settings);
  }
  void run(const PsvValues<double>& values) override {
    if (first_flux_jy.empty()) first_flux_jy.assign(values.flux_jy.begin(), values.flux_jy.end());
    if (!fault) return;
    inner().run({first_flux_jy, {}, values.visibilities});
    fault(values.visibilities);
  }

  Fault fault;
  std::unique_ptr<Variant> reference;
  std::vector<double> first_flux_jy;
};

TEST(Psv, TheCheckFindsWrongUntouchedAndStaleOutputs) {
  const auto check_of = [](const Faulty::Fault& fault, int passes) {
    return outcome_of(std::make_unique<Faulty>(fault), settings_for("reference", sized(3, 4, 5)),
                      passes)
        .check;
  };
  const Check wrong = check_of([](auto values) { values[13] += 1e-9; }, 1);
  EXPECT_GT(wrong.error, 1e-11);
  EXPECT_EQ(wrong.worst, "row 2, channel 3, correlation 0");
  EXPECT_TRUE(std::isnan(check_of(nullptr, 1).error));
  EXPECT_LE(check_of([](auto) {}, 1).error, 1e-11);
  EXPECT_GT(check_of([](auto) {}, 2).error, 1);
}

TEST(Psv, ALargeProblemIsSampledAcrossLengthsAndChannels) {
  const Workload workload(settings_for("reference", sized(1, 1000, 24)));
  PsvProblem problem = workload.problem();
  const std::vector<PsvProblem::Vector> many(100'000);
  problem.directions = many;
  const std::vector<std::size_t> places = checked_places(problem);
  std::set<std::size_t> channels;
  std::set<int> octaves;
  for (const std::size_t place : places) {
    channels.insert(place % 24);
    octaves.insert(
        std::ilogb(std::hypot(problem.uvw_m[place / 24][0], problem.uvw_m[place / 24][1])));
  }
  EXPECT_EQ(std::set(places.begin(), places.end()).size(), 256);
  EXPECT_EQ(channels.size(), 24);
  EXPECT_EQ(octaves.size(), 12);  // 30 m to 50 km
}

}  // namespace
}  // namespace fringe::psv
