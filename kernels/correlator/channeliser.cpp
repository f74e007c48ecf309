#include "kernels/correlator/channeliser.hpp"

#include <algorithm>
#include <vector>

#include "fringe/buffer.hpp"
#include "kernels/correlator/lane_tiles.hpp"
#include "kernels/correlator/stages.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {
namespace {

template <class Real>
class TiledChanneliser final : public Channeliser {
 public:
  TiledChanneliser(const Problem& problem, Isa isa, const CorrelatorOptions& options)
      : problem_(problem),
        isa_(isa),
        workers_(team_size()),
        shape_{problem.voltages.streams, problem.channels(), options.batch} {
    // An odd number of cache lines keeps the rows of a tile in different sets.
    pitch_ = 16 * (ceiling_of(2 * problem.length + 2, 16) | 1);
    tile_streams_ = std::clamp((1 << 20) / problem.length, 1, std::min(shape_.streams, 8));
    tile_blocks_ = std::clamp(4096 / problem.length, 1, std::min(shape_.spectra, 32));
    const std::size_t row_values = tile_blocks_ * pitch_;
    require_memory(
        2.0 * sizeof(Real) * static_cast<double>(shape_.samples()) +
            static_cast<double>(workers_.size() * row_values * sizeof(Real)) * (tile_streams_ + 2),
        "a correlator of so many streams and channels");
    spectra_.resize(2 * shape_.samples());
    if (suits_lanes(problem)) {
      lane_tiles_.emplace(problem_, shape_, isa);
      return;
    }
    for (Worker& worker : workers_) {
      worker.starts.resize(tile_blocks_);
      worker.samples.resize(row_values);
      worker.blocks.resize(row_values);
      worker.spectra.resize(row_values * tile_streams_);
    }
    if (!problem.is_channelised) transform_ = plan_transform<Real>(problem, options.measures_plans);
  }

  std::span<const std::byte> run(VoltageSource& source, Interval batch) override {
    Stopwatch watch;
    source.load(samples_for(problem_, batch));
    add(seconds_, Step::read, watch);
    channelise(source, batch);
    watch.lap();
    clear_spectra_from(batch.size());
    add(seconds_, Step::corner_turn, watch);
    return std::as_bytes(spectra_.span());
  }

  StepSeconds seconds() const override {
    StepSeconds all = seconds_;
    for (const Worker& worker : workers_) {
      for (std::size_t step = 0; step < all.size(); ++step)
        all[step] += worker.seconds[step] / static_cast<double>(workers_.size());
    }
    return all;
  }

 private:
  // Each array has a row of pitch_ numbers for each block of a tile, and `spectra` for each stream.
  struct alignas(64) Worker {
    std::vector<BlockStart> starts;
    Buffer<float> samples;
    Buffer<Real> blocks;
    Buffer<Real> spectra;
    StepSeconds seconds{};
  };

  static void add(StepSeconds& seconds, Step step, Stopwatch& watch) {
    seconds_in(seconds, step) += watch.lap();
  }

  void channelise(const VoltageSource& source, Interval batch) {
    if (lane_tiles_) {
      // Neighbouring tiles share cache lines of the output.
      return parallel_ranges(lane_tiles_->count(batch), 8 * team_size(),
                             [&](std::size_t /*part*/, std::size_t first, std::size_t end) {
                               for (std::size_t tile = first; tile < end; ++tile)
                                 lane_tiles_->make(source, batch, static_cast<std::int64_t>(tile),
                                                   spectra_.data(),
                                                   workers_[thread_index()].seconds);
                             });
    }
    const std::int64_t groups = ceiling_of(shape_.streams, tile_streams_);
    const std::int64_t rows = ceiling_of(batch.size(), tile_blocks_);
    parallel_for(groups * rows, [&](std::size_t tile) {
      Worker& worker = workers_[thread_index()];
      const std::int64_t spectrum = static_cast<std::int64_t>(tile) % rows * tile_blocks_;
      const int stream = static_cast<int>(tile / rows) * tile_streams_;
      const Interval blocks =
          Interval{0, tile_blocks_}.shifted(batch.first + spectrum).within(batch);
      const int streams = std::min(tile_streams_, shape_.streams - stream);
      for (int index = 0; index < streams; ++index) {
        make_spectra(source, stream + index, blocks, worker, &worker.spectra[index * pitch_],
                     streams * pitch_);
      }
      Stopwatch watch;
      turn_corner<Real>({worker.spectra.data(), pitch_, static_cast<int>(blocks.size()), streams},
                        shape_, &spectra_[2 * (spectrum * shape_.streams + stream)]);
      add(worker.seconds, Step::corner_turn, watch);
    });
  }

  void make_spectra(const VoltageSource& source, int stream, Interval blocks, Worker& worker,
                    Real* spectra, std::size_t spectra_pitch) const {
    Stopwatch watch;
    const auto for_each_block = [&](Step step, const auto& body) {
      for (std::int64_t row = 0; row < blocks.size(); ++row) body(row);
      add(worker.seconds, step, watch);
    };
    const auto samples = [&](std::int64_t row) { return &worker.samples[row * pitch_]; };
    const auto spectrum = [&](std::int64_t row) { return spectra + row * spectra_pitch; };
    const auto block = [&](std::int64_t row) -> Real* {
      if constexpr (std::is_same_v<Real, float>) {
        if (!problem_.has_fringes()) return samples(row);
      }
      return &worker.blocks[row * pitch_];
    };

    for_each_block(problem_.has_delays() ? Step::coarse_delay : Step::unpack, [&](auto row) {
      worker.starts[row] = coarse_delay(problem_, stream, blocks.first + row);
    });
    for_each_block(Step::unpack, [&](auto row) {
      source.unpack(stream, Interval{0, problem_.length}.shifted(worker.starts[row].sample),
                    samples(row));
      if (problem_.is_channelised) {
        copy_as_spectrum(samples(row), spectrum(row));
      } else if (!std::is_same_v<Real, float> && !problem_.has_fringes()) {
        std::copy_n(samples(row), problem_.length * problem_.voltages.components(), block(row));
      }
    });
    if (problem_.is_channelised) return;
    if (problem_.has_fringes()) {
      for_each_block(Step::fringe_rotation, [&](auto row) {
        rotate_fringes(problem_, stream, blocks.first + row, samples(row), block(row), isa_);
      });
    }
    for_each_block(Step::fft, [&](auto row) { transform_(block(row), spectrum(row)); });
    if (!problem_.has_delays()) return;
    for_each_block(Step::fractional_sample, [&](auto row) {
      correct_fraction(problem_, worker.starts[row].fraction, spectrum(row), isa_);
    });
  }

  void copy_as_spectrum(const float* samples, Real* spectrum) const {
    if (problem_.voltages.is_complex) {
      std::copy_n(samples, 2 * problem_.length, spectrum);
      return;
    }
    for (int channel = 0; channel < problem_.length; ++channel) {
      spectrum[2 * channel] = samples[channel];
      spectrum[2 * channel + 1] = 0;
    }
  }

  // The X-engine's shape is fixed, so zeros fill a short batch.
  void clear_spectra_from(std::int64_t first) {
    const std::size_t each = 2 * static_cast<std::size_t>(shape_.streams);
    for (int channel = 0; first < shape_.spectra && channel < shape_.channels; ++channel) {
      Real* const start = &spectra_[each * shape_.spectra * channel];
      std::fill(start + each * first, start + each * shape_.spectra, Real{0});
    }
  }

  Problem problem_;
  Isa isa_;
  std::vector<Worker> workers_;
  XShape shape_;
  std::size_t pitch_ = 0;
  int tile_streams_ = 0;
  int tile_blocks_ = 0;
  Transform<Real> transform_;
  std::optional<LaneTiles<Real>> lane_tiles_;  // Where they suit, they do all of a tile's steps.
  Buffer<Real> spectra_;
  StepSeconds seconds_{};
};

}  // namespace

template <class Real>
std::unique_ptr<Channeliser> make_channeliser(const Problem& problem, Isa isa,
                                              const CorrelatorOptions& options) {
  return std::make_unique<TiledChanneliser<Real>>(problem, isa, options);
}

template std::unique_ptr<Channeliser> make_channeliser<float>(const Problem&, Isa,
                                                              const CorrelatorOptions&);
template std::unique_ptr<Channeliser> make_channeliser<double>(const Problem&, Isa,
                                                               const CorrelatorOptions&);

}  // namespace fringe::correlator
