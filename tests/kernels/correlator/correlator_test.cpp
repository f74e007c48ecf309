#include <cmath>
#include <complex>
#include <numbers>

#include "formats/delay_file.hpp"
#include "formats/hdf5.hpp"
#include "fringe/isa.hpp"
#include "kernels/correlator/pipeline.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::correlator {
namespace {

// Real samples, ordered [stream][sample].
class PlainSource final : public VoltageSource {
 public:
  PlainSource(VoltageShape shape, std::vector<double> values)
      : shape_(shape), values_(std::move(values)) {}

  VoltageShape shape() const override { return shape_; }
  void load(std::span<const Interval> samples) override {
    loaded_.assign(samples.begin(), samples.end());
  }
  void unpack(int stream, Interval samples, float* out) const override {
    if (!loaded_[stream].covers(samples)) throw std::logic_error("these samples are not loaded");
    for (std::int64_t n = samples.first; n < samples.end; ++n) {
      const bool is_inside = n >= 0 && n < shape_.samples;
      *out++ = is_inside ? static_cast<float>(values_[stream * shape_.samples + n]) : 0;
    }
  }

 private:
  VoltageShape shape_;
  std::vector<double> values_;
  std::vector<Interval> loaded_;
};

std::vector<double> correlate(const Problem& problem, VoltageSource& source,
                              const std::string& precision, Isa isa, std::int64_t batch) {
  Settings settings;
  settings.set("precision", precision);
  settings.set("isa", std::string(name_of(isa)));
  const VariantInfo& xengine = conformance::registry().variant("xengine", "reference");
  std::vector<double> visibilities(2 * problem.visibilities(), NAN);
  make_pipeline(problem, xengine, settings, {batch})
      ->integrate(source, {0, problem.blocks()}, visibilities, {});
  return visibilities;
}

TEST(Correlator, MatchesTheFixtureWithMovingDelays) {
  const fs::path path = fs::path(FRINGE_SOURCE_DIR) / "../shared/data/correlator/delay.h5";
  if (!fs::exists(path)) GTEST_SKIP() << "../shared/data/correlator is absent";
  const hdf5::Group file = hdf5::Group::open_file(path);
  const Problem problem{.voltages = {3, 32768, 32e6, false},
                        .length = 256,
                        .delays = read_delays(path),
                        .lo_hz = 8.4e9};
  std::vector<double> samples(3 * 32768);
  file.dataset("samples").read(samples.data(), {3, 32768, 1});
  PlainSource source(problem.voltages, samples);
  std::vector<double> expected(2 * problem.visibilities());
  file.dataset("vis").read(expected.data(), {128, 6, 2});
  const double largest = std::ranges::max(expected);

  const auto expect_match = [&](const std::string& precision, Isa isa, double tolerance) {
    // Batches of 50 blocks leave a short last one.
    const std::vector<double> actual = correlate(problem, source, precision, isa, 50);
    for (std::size_t index = 0; index < actual.size(); ++index)
      ASSERT_NEAR(actual[index], expected[index], tolerance * largest) << name_of(isa);
  };
  expect_match("f64", host_isas().back(), 1e-10);
  for (const Isa isa : host_isas()) expect_match("f32", isa, 1e-5);
}

// A station records Re[s(t + τ)·exp(2πi·ν0·τ)] at time t, with τ taken when the wavefront reaches
// the reference point. Here s is a sum of tones, one in the middle of each sixteenth channel.
TEST(Correlator, StopsTheFringesOfACommonSignal) {
  constexpr double tau = 2 * std::numbers::pi;
  const Problem problem{.voltages = {3, 32 * 512, 32e6, false},
                        .length = 512,
                        .delays = {{3e-7, 1e-7, 0}, {1.2342e-6, 1.2e-6, 0}, {2.7e-6, -9e-7, 0}},
                        .lo_hz = 8.4e9};
  std::vector<double> samples;
  for (const DelayPolynomial& delay : problem.delays) {
    for (int n = 0; n < problem.voltages.samples; ++n) {
      const double now = n / 32e6;
      const double t = now + delay.at(now + delay.at(now));
      double sum = 0;
      for (int k = 16; k < 240; k += 16)
        sum += std::cos(tau * (k * 32e6 / 512 * t + problem.lo_hz * delay.at(t)) + k * k);
      samples.push_back(sum);
    }
  }
  PlainSource source(problem.voltages, samples);
  const std::vector<double> vis = correlate(problem, source, "f32", host_isas().back(), 32);
  for (int k = 16; k < 240; k += 16) {
    for (const int baseline : {1, 3, 4}) {
      const std::complex value(vis[2 * (6 * k + baseline)], vis[2 * (6 * k + baseline) + 1]);
      EXPECT_LT(std::abs(std::arg(value)), 0.01) << k;
      EXPECT_NEAR(std::abs(value) / (32 * 256 * 256), 1, 0.02) << k;
    }
  }
}

}  // namespace
}  // namespace fringe::correlator
