// Every stage but the coarse delay on a GPU. Samples go up as they were recorded, while the batch
// before is at work, and only an integration's sums come down. Loses with few streams, where the
// host's packing and the launches take longer than the work.
#include <algorithm>
#include <cstring>

#include "device/cuda/gpu.hpp"
#include "device/cuda/libraries.hpp"
#include "device/cuda/streams.hpp"
#include "fringe/buffer.hpp"
#include "kernels/correlator/cuda/launchers.hpp"
#include "kernels/correlator/kernel.hpp"
#include "kernels/correlator/stages.hpp"
#include "kernels/xengine/cuda/launchers.hpp"
#include "kernels/xengine/sum_blocks.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator::cuda {
namespace {

using Value = gpu::Pair<float>;
static_assert(CorrelatorOptions::max_batch <= xengine::block_spectra<float>);

std::vector<float> all_levels() {
  std::vector<float> levels(std::size_t{2} << Decoder::known_bits.back());
  for (const int bits : Decoder::known_bits) {
    const Decoder decoder(bits);
    for (int code = 0; code < 1 << bits; ++code) {
      const std::array bytes{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(code >> 8)};
      decoder.decode(bytes.data(), 0, 1, 1, 1, &levels[(1 << bits) + code]);
    }
  }
  return levels;
}

class OnDevice final : public Channeliser {
 public:
  OnDevice(const Problem& problem, int batch)
      : problem_(problem),
        rows_(static_cast<std::size_t>(batch) * problem.voltages.streams),
        pitch_(problem.has_real_fft() ? problem.length / 2 + 1 : problem.length),
        levels_(all_levels(), "the levels of the samples"),
        spectra_(rows_ * pitch_, "the spectra of a batch"),
        turned_(rows_ * problem.channels(), "the spectra of a batch") {
    if (problem.is_channelised) return;
    blocks_ = {rows_ * problem.length * (problem.has_real_fft() ? 1 : 2), "the blocks of a batch"};
    transform_ = gpu::plan_spectra(problem.length, rows_, problem.has_real_fft(), blocks_.data(),
                                   spectra_.data());
  }

  // Returns where the spectra will be.
  const Value* launch(PackedSource& source, Interval blocks) {
    const Batch batch = upload(source, blocks);
    laps_->mark(gpu::Laps::untimed);
    launch_unpacking(batch, transform_ ? blocks_.data() : &spectra_.data()->re);
    mark(Step::unpack);
    if (transform_) {
      transform_();
      mark(Step::fft);
    }
    launch_corner_turn(batch, spectra_.data(), pitch_, turned_.data());
    mark(Step::corner_turn);
    return turned_.data();
  }

  void mark(Step step) { laps_->mark(static_cast<int>(step)); }
  void settle() { laps_->settle(seconds_); }

  std::span<const std::byte> run(VoltageSource& source, Interval batch) override {
    launch(dynamic_cast<PackedSource&>(source), batch);
    on_host_.resize(turned_.bytes());
    turned_.download(on_host_.data());
    settle();
    return on_host_.span();
  }

  StepSeconds seconds() const override { return seconds_; }

 private:
  Batch upload(PackedSource& source, Interval blocks) {
    const int streams = problem_.voltages.streams;
    const std::vector<ParcelPart> parts = lay_out_parcel(
        source.packings(), samples_for(problem_, blocks), problem_.voltages.components());
    const std::size_t rows = blocks.size() * streams;
    const std::size_t rows_at = sizeof(ParcelPart) * parts.size();
    const std::size_t parcel_at = rows_at + sizeof(Row) * rows;
    std::uint8_t* const host = uploader_->next(parcel_at + parts.back().end);
    Stopwatch watch;
    std::memcpy(host, parts.data(), rows_at);
    source.fill(0, parts, host + parcel_at);
    seconds_in(seconds_, Step::read) += watch.lap();
    // On the host, because a device would round a delay of half a sample in its own way.
    auto* row = reinterpret_cast<Row*>(host + rows_at);
    for (std::int64_t block = blocks.first; block < blocks.end; ++block) {
      for (int stream = 0; stream < streams; ++stream) {
        const BlockStart start = coarse_delay(problem_, stream, block);
        *row++ = {start.sample, start.fraction,
                  problem_.has_fringes() ? fringe_turns(problem_, stream, block) : Turns{}};
      }
    }
    seconds_in(seconds_, problem_.has_delays() ? Step::coarse_delay : Step::read) += watch.lap();
    const std::uint8_t* const device = uploader_->send();
    return {.parts = reinterpret_cast<const ParcelPart*>(device),
            .parcel = device + parcel_at,
            .rows = reinterpret_cast<const Row*>(device + rows_at),
            .levels = levels_.data(),
            .streams = streams,
            .length = problem_.length,
            .channels = problem_.channels(),
            .row_count = rows_,
            .filled_rows = rows,
            .is_complex = problem_.voltages.is_complex,
            .has_fringes = problem_.has_fringes(),
            .has_delays = problem_.has_delays(),
            .has_real_fft = problem_.has_real_fft()};
  }

  Problem problem_;
  std::size_t rows_;
  int pitch_;
  gpu::Array<float> levels_;
  gpu::Array<float> blocks_;
  gpu::Array<Value> spectra_;
  gpu::Array<Value> turned_;
  std::function<void()> transform_;
  std::unique_ptr<gpu::Uploader> uploader_ = gpu::make_uploader();
  std::unique_ptr<gpu::Laps> laps_ = gpu::make_laps();
  Buffer<std::byte> on_host_;
  StepSeconds seconds_{};
};

class DeviceCorrelator final : public Correlator {
 public:
  DeviceCorrelator(const Problem& problem, const CorrelatorOptions& options)
      : options_(options),
        shape_{problem.voltages.streams, problem.channels(), options.batch},
        channeliser_(problem, options.batch),
        visibilities_(shape_.visibilities(), "the visibilities of a batch"),
        sums_(options.split == 0 ? shape_.visibilities()
                                 : static_cast<std::size_t>(shape_.channels) * options.split *
                                       (shape_.streams - options.split),
              "the visibilities of an integration") {}

  void integrate(VoltageSource& source, Interval blocks, std::span<double> sums,
                 const Announce& announce) override {
    gpu::fill(sums_.data(), 0, sums_.bytes());
    for_each_batch(blocks, options_, [&](Interval batch) {
      if (announce) announce(batch.first);
      xengine::launch_tiles(
          {.samples = channeliser_.launch(dynamic_cast<PackedSource&>(source), batch),
           .channel_stride = static_cast<std::size_t>(shape_.spectra) * shape_.streams,
           .spectrum_stride = shape_.streams,
           .streams = shape_.streams,
           .channels = shape_.channels,
           .spectra = static_cast<int>(batch.size()),
           .visibilities = visibilities_.data(),
           .adds = false});
      channeliser_.mark(Step::cross_multiply);
      launch_accumulation(visibilities_.data(), shape_.streams, options_.split, sums_.size(),
                          sums_.data());
      channeliser_.mark(Step::accumulate);
    });
    channeliser_.settle();
    sums_.download(sums.data());
  }

  StepSeconds seconds() const override { return channeliser_.seconds(); }

 private:
  CorrelatorOptions options_;
  XShape shape_;
  OnDevice channeliser_;
  gpu::Array<Value> visibilities_;
  gpu::Array<gpu::Pair<double>> sums_;
};

class DeviceStages final : public Stages {
 public:
  explicit DeviceStages(std::unique_ptr<Stages> xengine_stages)
      : xengine_stages_(std::move(xengine_stages)) {}

  int value_bytes() const override { return sizeof(Value); }
  std::unique_ptr<Channeliser> channeliser(const Problem& problem,
                                           const CorrelatorOptions& options) const override {
    return std::make_unique<OnDevice>(problem, options.batch);
  }
  std::unique_ptr<Multiplier> multiplier(const XShape& shape, int split) const override {
    return xengine_stages_->multiplier(shape, split);
  }
  std::unique_ptr<Correlator> correlator(const Problem& problem,
                                         const CorrelatorOptions& options) const override {
    return std::make_unique<DeviceCorrelator>(problem, options);
  }

 private:
  std::unique_ptr<Stages> xengine_stages_;
};

// Its transfers overlap its launches, so the kernel time holds both.
class TimedOnDevice final : public Staged {
 public:
  using Staged::Staged;
  void run(PackedSource& source, std::span<double> visibilities) override {
    gpu::timed([&] { Staged::run(source, visibilities); });
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(VariantInfo{
      .name = "cuda-fx",
      .idea = "The whole correlator on a GPU, with cuFFT, while the next samples are uploaded",
      .backend = "cuda",
      .kernel = "correlator",
      .precisions = {"f32"},
      .create = [&registry](const Settings& settings) {
        return std::make_unique<TimedOnDevice>(
            std::make_unique<DeviceStages>(stages_by_name(registry, "cuda-tiles", settings)));
      }});
}

}  // namespace fringe::correlator::cuda
