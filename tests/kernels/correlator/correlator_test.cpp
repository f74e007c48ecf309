#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "formats/delay_file.hpp"
#include "formats/hdf5.hpp"
#include "fringe/error.hpp"
#include "fringe/isa.hpp"
#include "kernels/correlator/kernel.hpp"
#include "kernels/correlator/mpi/layout.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::correlator {
namespace {

// Samples, ordered [stream][sample][component].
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
      for (int part = 0; part < shape_.components(); ++part)
        *out++ = is_inside
                     ? static_cast<float>(
                           values_[(stream * shape_.samples + n) * shape_.components() + part])
                     : 0;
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
  make_correlator(problem, *stages_around(xengine, settings), {batch})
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

// The table of stages in docs/correlator.md, with a direct transform.
std::vector<double> by_the_formulas(const Problem& problem, PlainSource& source) {
  const auto turned = [](double turns) {
    return std::polar(1.0, 2 * std::numbers::pi * (turns - std::round(turns)));
  };
  const int length = problem.length, streams = problem.voltages.streams,
            parts = problem.voltages.components();
  const double rate_hz = problem.voltages.rate_hz;
  source.load(std::vector<Interval>(streams, {-length, 2 * problem.voltages.samples}));
  std::vector<std::complex<double>> sums(problem.visibilities());
  for (int block = 0; block < problem.blocks(); ++block) {
    std::vector spectra(streams, std::vector<std::complex<double>>(problem.channels()));
    for (int stream = 0; stream < streams; ++stream) {
      const DelayPolynomial& delay = problem.delays[stream];
      const double place = block * length - rate_hz * delay.at((block + 0.5) * length / rate_hz);
      const auto start = static_cast<std::int64_t>(std::floor(place + 0.5));
      std::vector<float> samples(parts * length);
      source.unpack(stream, {start, start + length}, samples.data());
      for (int n = 0; n < length; ++n) {
        const auto value =
            std::complex<double>(samples[parts * n], parts == 2 ? samples[2 * n + 1] : 0) *
            turned(-problem.lo_hz * delay.at((block * length + n) / rate_hz));
        for (int k = 0; k < problem.channels(); ++k)
          spectra[stream][k] +=
              value *
              turned(((2 * k < length ? k : k - length) * (place - static_cast<double>(start)) -
                      k * n) /
                     length);
      }
    }
    for (int k = 0, at = 0; k < problem.channels(); ++k) {
      for (int j = 0; j < streams; ++j) {
        for (int i = 0; i <= j; ++i) sums[at++] += spectra[i][k] * std::conj(spectra[j][k]);
      }
    }
  }
  const auto* const reals = reinterpret_cast<const double*>(sums.data());
  return {reals, reals + 2 * sums.size()};
}

// 21 blocks leave lanes empty, and the second delay curves so fast that it shows within a block.
TEST(Correlator, AVectorOfBlocksFollowsTheFormulas) {
  std::mt19937 engine(1);
  for (const auto& [length, is_complex] : {std::pair(32, false), {96, true}, {160, false}}) {
    const Problem problem{.voltages = {3, 7 * length, 1e6, is_complex},
                          .length = length,
                          .delays = {{3e-7, 1e-5, 0}, {-1.2e-6, 2e-6, 1e-2}, {2.7e-6, -9e-6, 0}},
                          .lo_hz = 1e9};
    std::vector<double> samples(3 * problem.voltages.samples * problem.voltages.components());
    for (double& sample : samples) sample = static_cast<double>(engine() % 4) - 1.5;
    PlainSource source(problem.voltages, samples);
    const std::vector<double> expected = by_the_formulas(problem, source);
    for (const Isa isa : host_isas()) {
      for (const auto& [precision, limit] : {std::pair("f64", 1e-10), {"f32", 1e-5}}) {
        const std::vector<double> found = correlate(problem, source, precision, isa, 7);
        const double largest = std::ranges::max(expected);
        for (std::size_t n = 0; n < found.size(); ++n)
          ASSERT_NEAR(found[n], expected[n], limit * largest) << length << name_of(isa);
      }
    }
  }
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

// Random bytes as codes and flags, so that about a quarter of the frames are lost.
class NoiseSource final : public PackedSource {
 public:
  NoiseSource(const VoltageShape& shape, std::mt19937& engine) : shape_(shape) {
    for (int stream = 0; stream < shape.streams; ++stream) {
      packings_.push_back({1 << engine() % 5, Interval{0, 13 * 20}.shifted(engine() % 9), 13});
      codes_.emplace_back(4 * 13 * 20);
      for (std::uint8_t& byte : codes_.back()) byte = static_cast<std::uint8_t>(engine());
    }
  }

  VoltageShape shape() const override { return shape_; }
  void load(std::span<const Interval> /*samples*/) override {}
  Packing packing(int stream) const override { return packings_[stream]; }

  void unpack(int stream, Interval samples, float* out) const override {
    const std::size_t width = shape_.components();
    const Decoder decoder(packings_[stream].bits);
    std::fill_n(out, samples.size() * width, 0.0F);
    for (std::int64_t n = 0; n < samples.size(); ++n) {
      const std::int64_t at = samples.first + n - packings_[stream].recorded.first;
      if (at >= 0 && at < 13 * 20 && flag(stream, at / 13) != 0)
        decoder.decode(codes_[stream].data(), at * width, 1, width, width, out + n * width);
    }
  }

  void pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const override {
    const std::size_t width = shape_.components();
    const std::size_t first = part.samples.first - part.packing.recorded.first;
    copy_codes(part.packing.bits, codes_[stream].data(),
               {first * width, static_cast<std::size_t>(part.samples.size()), width, width},
               parcel + part.codes_at, 0);
    for (std::int64_t n = 0; n < part.frames.size(); ++n)
      parcel[part.flags_at + n] = flag(stream, part.frames.first + n);
  }

 private:
  std::uint8_t flag(int stream, std::int64_t frame) const { return codes_[stream][frame] % 4; }

  VoltageShape shape_;
  std::vector<Packing> packings_;
  std::vector<std::vector<std::uint8_t>> codes_;
};

// The CPU's correlator, which the tests above tie to the definition, gives the answer.
TEST(Correlator, GivesTheSameSumsOnTheDeviceAndInRectangles) {
  std::mt19937 engine(8);
  Settings settings;
  settings.set("precision", std::string("f32"));
  settings.set("isa", std::string(name_of(host_isas().back())));
  const auto on_device = conformance::registry().variant("correlator", "cuda-fx").create(settings);
  const Stages& device = dynamic_cast<Staged&>(*on_device).stages();
  const auto tiled = stages_by_name(conformance::registry(), "tiled", settings);
  for (int round = 0; round < 8; ++round) {
    const bool is_complex = round % 2 == 1;
    const int streams = round == 2 ? 37 : 3 + round % 3;
    Problem problem{.voltages = {streams, 270, 1e3, is_complex},
                    .length = round == 5 ? 35 : 6,
                    .is_channelised = round >= 6,
                    .lo_hz = round == 4 ? 0 : 3e4};
    for (int stream = 0; round >= 2 && round < 6 && stream < streams; ++stream)
      problem.delays.push_back(
          {1e-4 * (static_cast<int>(engine() % 201) - 100), 1e-4 * stream, 1e-3});
    NoiseSource source(problem.voltages, engine);
    const std::vector<double> whole = correlate(problem, source, "f64", host_isas().back(), 100);
    const int split = 1 + static_cast<int>(engine() % (streams - 1));
    std::vector<double> rectangle;
    for (int channel = 0; channel < problem.channels(); ++channel) {
      for (int j = split; j < streams; ++j) {
        const double* first = &whole[2 * (channel * problem.baselines() + XShape::baseline(0, j))];
        rectangle.insert(rectangle.end(), first, first + 2 * split);
      }
    }
    const auto expect = [&](const std::unique_ptr<Correlator>& correlator,
                            const std::vector<double>& expected) {
      std::vector<double> actual(expected.size(), NAN);
      correlator->integrate(source, {0, problem.blocks()}, actual, {});
      const double limit = 1e-5 * std::ranges::max(whole);
      for (std::size_t at = 0; at < actual.size(); ++at)
        ASSERT_NEAR(actual[at], expected[at], limit) << round;
    };
    const int batch = round == 5 ? 4 : 23;
    expect(device.correlator(problem, {.batch = batch}), whole);
    expect(device.Stages::correlator(problem, {.batch = batch}), whole);
    expect(device.correlator(problem, {.batch = batch, .split = split}), rectangle);
    expect(tiled->correlator(problem, {.batch = batch, .split = split}), rectangle);
  }
}

TEST(CorrelatorLayout, GivesEveryVisibilityToOneRankOrNamesCountsThatWill) {
  const XShape shape{11, 7, 1};
  for (const Model model : {Model::bcast, Model::passing, Model::frequency}) {
    std::vector<int> usable;
    for (int ranks = 1; ranks <= 21; ++ranks) {
      std::vector<int> owners(shape.visibilities());
      try {
        const Layout layout(model, ranks, 0, shape);
        for (int rank = 0; rank < ranks; ++rank) {
          const Share share = layout.share_of(rank);
          for (auto channel = share.channels.first; channel < share.channels.end; ++channel) {
            for (auto j = share.columns.first; j < share.columns.end; ++j) {
              for (auto i = share.rows.first; i < share.rows_of(j).end; ++i)
                ++owners[channel * shape.baselines() + XShape::baseline(i, j)];
            }
          }
        }
        EXPECT_THAT(owners, testing::Each(1)) << ranks;
        usable.push_back(ranks);
      } catch (const Unsuited& refusal) {
        EXPECT_THAT(
            refusal.what(),
            testing::HasSubstr("; use " + std::to_string(usable.empty() ? 2 : usable.back())));
      }
    }
    EXPECT_EQ(usable, model == Model::bcast     ? std::vector({2, 5, 9, 14, 20})
                      : model == Model::passing ? std::vector({1, 3, 6, 10, 15, 21})
                                                : std::vector({1, 2, 3, 4, 5, 6, 7}));
  }
}

}  // namespace
}  // namespace fringe::correlator
