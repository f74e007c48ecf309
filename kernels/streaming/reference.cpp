// The plain serial loop, one sample at a time in the order of arrival. It is the baseline that the
// other variants are ranked against, and wins only with the smallest kernels.
#include <array>

#include "kernels/streaming/engine/tap_table.hpp"
#include "kernels/streaming/plain_rows.hpp"
#include "kernels/streaming/streamer.hpp"
#include "support/stopwatch.hpp"

namespace fringe::streaming {
namespace {

template <class Real>
class Reference final : public Streamer {
 public:
  void prepare(const KernelTable& kernels, bool /*is_gridding*/,
               const Settings& /*settings*/) override {
    taps_ = TapTable<Real>(kernels.support, 1, false);
    taps_.load(kernels);
  }

  Statistics grid(Stream& stream, Grid& grid) override {
    const int support = taps_.support();
    return for_each_block(stream, [&](std::span<const Sample> samples) {
      for (const Sample& sample : samples) {
        Cell* cells = grid.cell<Real>(sample.at.x, sample.at.y);
        const Cell* taps = taps_.kernel(sample.at.kernel);
        const Cell value(sample.value);
        for (int j = 0; j < support; ++j)
          add_row(cells + j * grid.row_stride(), taps + j * support, support, value);
      }
    });
  }

  Statistics degrid(Stream& stream, const Grid& grid, const Sink& sink) override {
    std::array<Complex, block> values;
    return for_each_block(stream, [&](std::span<const Sample> samples) {
      for (std::size_t n = 0; n < samples.size(); ++n) {
        const Footprint& at = samples[n].at;
        values[n] = sum_footprint(grid.cell<Real>(at.x, at.y), grid.row_stride(),
                                  taps_.kernel(at.kernel), taps_.support());
      }
      sink(std::span(values).first(samples.size()));
    });
  }

 private:
  using Cell = std::complex<Real>;
  static constexpr std::size_t block = 256;

  template <class Convolve>
  static Statistics for_each_block(Stream& stream, const Convolve& convolve) {
    const Stopwatch watch;
    std::array<Sample, block> room{};
    Tally tally;
    for (std::span<Sample> samples; !(samples = stream.read(room)).empty();) {
      tally.work_s += seconds_of([&] {
        stream.locate(samples);
        convolve(samples);
      });
      tally.samples += samples.size();
    }
    tally.convolutions = tally.groups = tally.samples;
    const double elapsed_s = watch.seconds();
    return {.elapsed_s = elapsed_s, .master_s = elapsed_s - tally.work_s, .workers = {tally}};
  }

  TapTable<Real> taps_{1, 1, false};
};

}  // namespace

FRINGE_REGISTER(registry) {
  add_streamer<Reference>(registry, {.name = "reference", .idea = "The plain serial loop"});
}

}  // namespace fringe::streaming
