#include "formats/vdif.hpp"

#include <cmath>
#include <random>

#include "formats/hdf5.hpp"
#include "tests/helpers.hpp"

namespace fringe::vdif {
namespace {

fs::path fixture(const std::string& name) {
  return fs::path(FRINGE_SOURCE_DIR) / "../shared/data/correlator" / name;
}

std::vector<double> all_of(const hdf5::Group& file, const std::string& name) {
  const hdf5::Dataset dataset = file.dataset(name);
  std::size_t count = 1;
  for (const std::uint64_t extent : dataset.shape()) count *= extent;
  std::vector<double> values(count);
  dataset.read(values.data(), dataset.shape());
  return values;
}

// [stream][sample][component], fetched `piece` samples at a time.
std::vector<std::vector<float>> read_samples(Recording& recording, Interval all,
                                             std::int64_t piece) {
  const VoltageShape shape = recording.shape();
  std::vector streams(shape.streams, std::vector<float>(all.size() * shape.components(), NAN));
  for (std::int64_t first = all.first; first < all.end; first += piece) {
    const Interval part = all.within({first, first + piece});
    recording.load(std::vector(shape.streams, part));
    for (int stream = 0; stream < shape.streams; ++stream)
      recording.unpack(stream, part, &streams[stream][(first - all.first) * shape.components()]);
  }
  return streams;
}

TEST(Vdif, DecodesTheFixturesAsBasebandDoes) {
  if (!fs::exists(fixture(""))) GTEST_SKIP() << "../shared/data/correlator is absent";
  for (const std::string name :
       {"sample", "sample_mwa", "sample_arochime", "sample_bps1", "legacy", "gaps"}) {
    SCOPED_TRACE(name);
    const hdf5::Group file = hdf5::Group::open_file(fixture(name + ".h5"));
    Recording recording(
        {fixture(name + ".vdif")},
        {.rate_hz = file.numbers_in_attribute("sample_rate_hz", 1)[0], .window_bytes = 100});
    const VoltageShape shape = recording.shape();
    ASSERT_EQ(shape.samples, file.numbers_in_attribute("n_samples", 1)[0]);
    const std::vector<double> first = all_of(file, "first_samples");
    const std::vector<double> sums = all_of(file, "sum");
    const std::vector<double> powers = all_of(file, "power");
    ASSERT_EQ(shape.streams, std::ssize(powers));
    const auto streams = read_samples(recording, {0, shape.samples}, 777);
    const std::size_t shown = first.size() / 2 / shape.streams;
    const std::size_t width = shape.components();
    for (std::size_t s = 0; s < streams.size(); ++s) {
      std::array<double, 2> sum{};
      double power = 0;
      for (std::size_t at = 0; at < streams[s].size(); ++at) {
        const double value = streams[s][at];
        sum[at % width] += value;
        power += value * value;
        if (at / width >= shown) continue;
        ASSERT_NEAR(value, first[2 * (s * shown + at / width) + at % width], 1e-6);
      }
      ASSERT_NEAR(sum[0], sums[2 * s], 1e-6 * shape.samples);
      ASSERT_NEAR(sum[1], sums[2 * s + 1], 1e-6 * shape.samples);
      ASSERT_NEAR(power, powers[s], 1e-6 * powers[s]);
    }
  }
}

// Three threads of two 2-bit channels, with 32 samples in a frame and 50 frames in a second.
std::vector<std::string> random_frames(std::mt19937& random, std::uint32_t count) {
  std::vector<std::string> frames;
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::uint32_t tick = 45 + index / 3;
    std::array<std::uint32_t, 12> words{tick / 50, tick % 50, 1U << 24 | 6,
                                        1U << 26 | (index % 3 * 100) << 16};
    for (std::size_t word = 8; word < words.size(); ++word) words[word] = random();
    frames.emplace_back(reinterpret_cast<const char*>(words.data()), sizeof words);
  }
  return frames;
}

std::string joined(const std::vector<std::string>& frames) {
  std::string all;
  for (const std::string& frame : frames) all += frame;
  return all;
}

TEST(Vdif, NeitherTheOrderOfFramesNorTheWindowChangesASample) {
  const Scratch scratch;
  std::mt19937 random(1);
  std::vector<std::string> frames = random_frames(random, 9000);
  const Interval beyond{-41, 3000 * 32 + 9};
  Recording ordered({scratch.write("ordered", joined(frames))}, {.rate_hz = 1600});
  const auto expected = read_samples(ordered, beyond, beyond.size());
  ASSERT_EQ(expected.size(), 6U);
  EXPECT_EQ(expected[5][40], 0);
  EXPECT_NE(expected[5][41], 0);
  EXPECT_EQ(expected[5].back(), 0);

  for (const std::ptrdiff_t shuffled : {3000, 9000}) {
    std::shuffle(frames.begin(), frames.begin() + shuffled, random);
    Recording recording({scratch.write("shuffled", joined(frames))},
                        {.rate_hz = 1600, .window_bytes = 9000});
    EXPECT_TRUE(read_samples(recording, beyond, 1001) == expected);
    EXPECT_EQ(recording.losses().zeroed_frames, 0);
  }
}

TEST(Vdif, DamagedFilesAreReadOrRefused) {
  const Scratch scratch;
  std::mt19937 random(2);
  const std::string intact = joined(random_frames(random, 12));
  int refusals = 0;
  constexpr int files = 300;
  for (int round = 0; round < files; ++round) {
    std::string bytes = intact;
    for (int flips = 0; flips <= round % 3; ++flips) {
      char& byte = bytes[random() % 4 * 48 + random() % 20];
      byte = static_cast<char>(byte ^ (1 << random() % 8));
    }
    bytes.resize(bytes.size() - random() % 100);
    try {
      Recording recording({scratch.write(std::to_string(round), bytes)}, {.rate_hz = 1600});
      for (const std::vector<float>& stream : read_samples(recording, {-3, 200}, 50))
        ASSERT_TRUE(std::ranges::all_of(stream, [](float x) { return std::abs(x) < 4; }));
    } catch (const InputError&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
  EXPECT_LT(refusals, files);
}

}  // namespace
}  // namespace fringe::vdif
