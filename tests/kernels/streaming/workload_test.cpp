#include "kernels/streaming/workload.hpp"

#include <algorithm>
#include <limits>

#include "kernels/streaming/answer.hpp"
#include "kernels/streaming/engine/engine.hpp"
#include "kernels/streaming/streamer.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::streaming {
namespace {

using Place = std::tuple<int, int, std::uint32_t>;

std::vector<Place> places_of(const Workload& workload, std::size_t piece = 1000) {
  ObservedStream stream(workload);
  std::vector<Sample> room(piece);
  std::vector<Place> places;
  for (std::span<Sample> samples; !(samples = stream.read(room)).empty();) {
    stream.locate(samples);
    for (const Sample& sample : samples)
      places.emplace_back(sample.at.x, sample.at.y, sample.at.kernel);
  }
  return places;
}

TEST(StreamingWorkload, ShufflesReproduciblyWithinEachTimeStep) {
  const Workload workload{.baselines = 7, .channels = 3, .times = 20};
  std::vector<Place> shuffled = places_of(workload);
  ASSERT_EQ(shuffled.size(), 420);
  EXPECT_EQ(shuffled, places_of(workload, 13));
  EXPECT_NE(shuffled, places_of({.baselines = 7, .channels = 3, .times = 20, .seed = 2}));
  const auto plain = places_of({.baselines = 7, .channels = 3, .times = 20, .shuffle = false});
  for (std::ptrdiff_t first = 0; first < 420; first += 21) {
    const auto step = std::span(shuffled).subspan(first, 21);
    EXPECT_FALSE(std::equal(step.begin(), step.end(), plain.begin() + first));
    EXPECT_TRUE(std::is_permutation(step.begin(), step.end(), plain.begin() + first));
  }
}

TEST(StreamingWorkload, LocatesAtTheNearestOffset) {
  const ObservedStream stream({.support = 33, .oversampling = 8, .planes = 16});
  std::vector<Sample> samples(3);
  samples[0].uvw = {0, 0, 0};
  samples[1].uvw = {10.26F, -3.01F, -190};
  samples[2].uvw = {-189.99F, 189.7F, 190};
  stream.locate(samples);
  const auto place = [&](int n) {
    return Place(samples[n].at.x, samples[n].at.y, samples[n].at.kernel);
  };
  EXPECT_EQ(place(0), Place(240, 240, 8 * 64));
  EXPECT_EQ(place(1), Place(250, 237, 2));
  // The longest baseline there can be: the widest kernel reaches 48 cells further, and still fits.
  EXPECT_EQ(place(2), Place(50, 429, 15 * 64 + 6 * 8));
}

TEST(StreamingWorkload, TheWidestKernelsStayOnTheGrid) {
  for (const auto& [x, y, kernel] :
       places_of({.support = 129, .baselines = 990, .channels = 1, .times = 30})) {
    ASSERT_TRUE(std::min(x, y) >= 0 && std::max(x, y) + 129 <= 512 && kernel < 16 * 64);
  }
}

TEST(StreamingAnswer, TheRingShowsOneFaultAmongSeveralLaps) {
  std::vector<Complex> values(2 * answer_size + 5);
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = static_cast<double>(n % 7) / 6;
  Ring ring;
  ring.append(std::span(values).first(11));
  ring.append(std::span(values).subspan(11));
  Answer answer{.largest = 1};
  std::ranges::copy(ring.places(), answer.values.begin());
  const auto check = [&] {
    ring.clear();
    ring.append(values);
    return compare(ring, values.size(), answer, 1);
  };
  EXPECT_EQ(check().error, 0);
  values[answer_size + 9] += 1e-9;
  EXPECT_NEAR(check().error, 1e-9, 1e-14);
  EXPECT_THAT(check().worst, testing::HasSubstr("samples 9 + "));
  // These two share a place.
  std::swap(values[3], values[answer_size + 3]);
  EXPECT_GT(check().error, 0.1);
}

// The engine, but for one fault.
class Faulty final : public Streamer {
 public:
  explicit Faulty(std::string fault) : fault_(std::move(fault)) {}

  void prepare(const KernelTable& kernels, bool is_gridding, const Settings&) override {
    engine_.emplace(Options{.batch = 64, .window = 4096}, is_gridding, Workload::grid_side,
                    kernels.support);
    engine_->load(kernels);
  }

  Statistics grid(Stream& stream, Grid& grid) override {
    Sample lost{};
    if (fault_ == "missing") stream.read({&lost, 1});
    Statistics statistics = engine_->grid(stream, grid);
    spoil({grid.cell<double>(0, 0), answer_size});
    return statistics;
  }

  Statistics degrid(Stream& stream, const Grid& grid, const Sink& sink) override {
    return engine_->degrid(stream, grid, [&](std::span<const Complex> right) {
      std::vector<Complex> values(right.begin(), right.end());
      spoil(values);
      if (fault_ == "missing") values.pop_back();
      sink(values);
    });
  }

 private:
  void spoil(std::span<Complex> output) {
    if (fault_ == "slightly off") output.back() += 1e-8;
    if (fault_ == "nan") output[1] = std::numeric_limits<double>::quiet_NaN();
    if (fault_ == "out of order") std::rotate(output.begin(), output.begin() + 1, output.end());
    if (first_.empty()) first_.assign(output.begin(), output.end());
    if (fault_ == "stale") std::ranges::copy(first_, output.begin());
  }

  std::string fault_;
  std::optional<Engine<double>> engine_;
  std::vector<Complex> first_;
};

TEST(StreamingKernel, FindsEveryKindOfFault) {
  const Kernel* const kernel = &conformance::registry().kernel("streaming");
  Settings settings;
  for (const Parameter& parameter : kernel->info().parameters)
    settings.set(parameter.name, parameter.default_value);
  for (const char* name : {"support", "oversampling", "planes", "times"})
    settings.set(name, std::int64_t{2});
  settings.set("precision", std::string("f64"));
  for (const std::string direction : {"grid", "degrid"}) {
    settings.set("direction", direction);
    const Scratch folder;
    kernel->write_inputs(settings, {}, folder.path());
    for (const std::string fault :
         {"none", "slightly off", "nan", "missing", "out of order", "stale"}) {
      const auto trial = kernel->open(settings, folder.path(), std::make_unique<Faulty>(fault));
      trial->prepare();
      for (int pass = 0; pass < 2; ++pass) {
        trial->reset();
        trial->run();
      }
      EXPECT_EQ(trial->check().error <= 1e-11, fault == "none") << direction << ' ' << fault;
    }
  }
}

}  // namespace
}  // namespace fringe::streaming
