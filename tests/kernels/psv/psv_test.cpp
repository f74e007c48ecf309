#include <algorithm>
#include <cmath>
#include <set>

#include "formats/hdf5.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/psv/workload.hpp"
#include "support/random.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"
#include "tests/kernels/psv/forms.hpp"

namespace fringe::psv {
namespace {

using conformance::registry;

const Kernel& kernel() { return registry().kernel("psv"); }

Settings settings_for(const std::string& variant, const Changes& changes) {
  Settings settings;
  settings.set("precision", "f64");
  settings.set("isa", std::string(name_of(host_isas().back())));
  for (const auto* list :
       {&kernel().info().parameters, &registry().variant("psv", variant).parameters}) {
    for (const Parameter& parameter : *list) settings.set(parameter.name, parameter.default_value);
  }
  for (const auto& [name, value] : changes) settings.set(name, value);
  return settings;
}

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

// Some rows of a file of expected visibilities.
class Fixture {
 public:
  explicit Fixture(const fs::path& path) : file_(hdf5::Group::open_file(path)) {
    directions_ = vectors(all<double>("sources/lmn"));
    for (auto& direction : directions_) direction[2] -= 1;
    for (const auto& [major, minor, angle] : vectors(all<double>("sources/shape")))
      shapes_.push_back({major, minor, angle});
    uvw_m_ = vectors(rows<double>("uvw"));
    frequency_hz_ = all<double>("frequency");
    flux_jy = all<double>("sources/stokes_per_channel");
    problem = {.stokes = PsvProblem::Stokes::full,
               .directions = directions_,
               .uvw_m = uvw_m_,
               .frequency_hz = frequency_hz_,
               .shapes = shapes_};
    for (std::size_t k = 0; k < problem.sources(); ++k)
      flux_scale_ += std::abs(flux_jy[4 * k * problem.channels()]);
  }

  template <class T>
  std::vector<T> all(const std::string& name) const {
    const std::size_t slash = name.find('/');
    const hdf5::Dataset dataset =
        slash == std::string::npos
            ? file_.dataset(name)
            : file_.find_group(name.substr(0, slash)).value().dataset(name.substr(slash + 1));
    std::size_t size = 1;
    for (const std::uint64_t extent : dataset.shape()) size *= extent;
    std::vector<T> values(size);
    dataset.read(values.data(), dataset.shape());
    return values;
  }

  template <class T>
  std::vector<T> rows(const std::string& name) const {
    const std::vector<T> values = all<T>(name);
    const std::size_t count = file_.dataset(name).shape().at(0);
    const std::size_t width = values.size() / count;
    std::vector<T> some;
    for (std::size_t row = 2; row < count; row += 37)
      some.insert(some.end(), values.begin() + row * width, values.begin() + (row + 1) * width);
    return some;
  }

  static std::vector<PsvProblem::Vector> vectors(const std::vector<double>& flat) {
    std::vector<PsvProblem::Vector> made;
    for (std::size_t k = 0; k < flat.size(); k += 3)
      made.push_back({flat[k], flat[k + 1], flat[k + 2]});
    return made;
  }

  template <class Real>
  std::vector<Complex> predicted_by(const std::string& name, const Settings& settings) const {
    const std::unique_ptr<Variant> variant = registry().variant("psv", name).create(settings);
    const std::vector<Real> fluxes(flux_jy.begin(), flux_jy.end());
    const std::vector<std::complex<Real>> matrices(jones.begin(), jones.end());
    std::vector<std::complex<Real>> out(problem.visibility_count(), NAN);
    dynamic_cast<Predictor<Real>&>(*variant).prepare(problem, settings);
    dynamic_cast<Predictor<Real>&>(*variant).run({fluxes, matrices, out});
    return {out.begin(), out.end()};
  }

  void expect(const std::vector<Complex>& expected, const std::string& what) const {
    const auto misses = [&](const std::vector<Complex>& actual, double limit) {
      int count = 0;
      std::size_t k = 0;
      for (const Complex value : expected)
        count += std::abs(actual.at(k++) - value) <= limit * flux_scale_ ? 0 : 1;
      return count;
    };
    ASSERT_EQ(expected.size(), problem.visibility_count());
    for (const VariantInfo* variant : registry().variants("psv")) {
      in_every_form(*variant, [&](const Changes& form, double limit) {
        const Settings settings = settings_for(variant->name, form);
        const auto actual = settings.text("precision") == "f64"
                                ? predicted_by<double>(variant->name, settings)
                                : predicted_by<float>(variant->name, settings);
        EXPECT_EQ(misses(actual, std::max(limit, 1e-9)), 0) << what;
      });
    }
  }
  void expect(const std::string& dataset) const { expect(rows<Complex>(dataset), dataset); }

  PsvProblem problem;
  std::vector<double> flux_jy;
  std::vector<Complex> jones;

 private:
  hdf5::Group file_;
  std::vector<PsvProblem::Vector> directions_;
  std::vector<PsvProblem::Shape> shapes_;
  std::vector<PsvProblem::Vector> uvw_m_;
  std::vector<double> frequency_hz_;
  double flux_scale_ = 0;
};

class PsvFixtures : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(folder)) GTEST_SKIP() << "../shared/data/psv is absent";
  }

  const fs::path folder = fs::path(FRINGE_SOURCE_DIR) / "../shared/data/psv";
};

TEST_F(PsvFixtures, GaussiansAndPoints) {
  for (const char* name : {"lofar_patches.h5", "wsclean_components.h5", "tigger_field.h5"}) {
    SCOPED_TRACE(name);
    Fixture fixture(folder / name);
    fixture.expect("vis");
    fixture.problem.shapes = {};
    fixture.expect("vis_as_points");
  }
}

TEST_F(PsvFixtures, FeedsAndSmearing) {
  Fixture fixture(folder / "polarised_equator.h5");
  PsvProblem& problem = fixture.problem;
  fixture.expect("vis");
  problem.feeds = PsvProblem::Feeds::circular;
  fixture.expect("vis_circular");
  problem.feeds = PsvProblem::Feeds::linear;

  const std::vector<PsvProblem::Vector> rates = Fixture::vectors(fixture.rows<double>("duvw_dt"));
  const std::vector<double> widths(problem.channels(), 2e6);
  problem.uvw_m_per_s = rates;
  problem.integration_s = 20;
  fixture.expect("vis_time_smeared");
  problem.channel_width_hz = widths;
  fixture.expect("vis_smeared_sinc");
  problem.uvw_m_per_s = {};
  fixture.expect("vis_frequency_smeared");
}

TEST_F(PsvFixtures, JonesTerms) {
  Fixture fixture(folder / "polarised_equator.h5");
  PsvProblem& problem = fixture.problem;
  const auto first = fixture.rows<std::int64_t>("antenna1");
  const auto second = fixture.rows<std::int64_t>("antenna2");
  std::vector<PsvProblem::JonesRow> rows(first.size());
  for (std::size_t k = 0; k < rows.size(); ++k)
    rows[k] = {static_cast<std::uint32_t>(first[k]), static_cast<std::uint32_t>(second[k]), 1};
  // The file's matrices are those of the second time, and the first has zeros.
  const std::vector<Complex> matrices = fixture.all<Complex>("jones");
  fixture.jones.resize(matrices.size());
  fixture.jones.insert(fixture.jones.end(), matrices.begin(), matrices.end());
  problem.jones_rows = rows;
  problem.jones_times = 2;
  problem.jones_stations = matrices.size() / (4 * problem.sources() * problem.channels());
  problem.jones_channels = problem.channels();
  fixture.expect("vis_jones");

  // With E = [1 0; i 0] on all channels, Stokes I is seen as I · [1 -i; i 1].
  problem.jones_channels = 1;
  fixture.jones.clear();
  while (fixture.jones.size() < problem.jones_count())
    fixture.jones.insert(fixture.jones.end(), {1, 0, Complex(0, 1), 0});
  problem.stokes = PsvProblem::Stokes::i;
  for (std::size_t k = 0; k < problem.flux_count(); ++k)
    fixture.flux_jy[k] = fixture.flux_jy[4 * k];
  fixture.flux_jy.resize(problem.flux_count());
  const std::vector<Complex> plain = fixture.rows<Complex>("vis");
  std::vector<Complex> expected;
  for (std::size_t k = 0; k < plain.size(); k += 4) {
    const Complex i = (plain[k] + plain[k + 3]) / 2.0;
    expected.insert(expected.end(), {i, Complex(0, -1) * i, Complex(0, 1) * i, i});
  }
  fixture.expect(expected, "Stokes I");
}

}  // namespace
}  // namespace fringe::psv
