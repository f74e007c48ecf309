// Every variant against files of expected visibilities.
#include <algorithm>
#include <cmath>

#include "formats/hdf5.hpp"
#include "kernels/psv/workload.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/psv/forms.hpp"

namespace fringe::psv {
namespace {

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
    std::vector<T> values(hdf5::element_count(dataset.shape()));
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
