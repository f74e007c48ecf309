#include "kernels/correlator/correlator.hpp"

#include <algorithm>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "kernels/correlator/channeliser.hpp"
#include "kernels/correlator/stages.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {
namespace {

template <class Real>
class EngineMultiplier final : public Multiplier {
 public:
  EngineMultiplier(const VariantInfo& xengine, const Settings& settings, const XShape& shape,
                   int split)
      : shape_(shape),
        split_(split),
        variant_(xengine.create(settings)),
        engine_(dynamic_cast<XEngine<Real>*>(variant_.get())) {
    if (engine_ == nullptr) {
      throw InputError("an X-engine variant must derive from the fringe::XEngine of precision " +
                       settings.text("precision"));
    }
    require_memory(2.0 * sizeof(Real) * static_cast<double>(shape.visibilities()),
                   "a correlator of so many streams and channels");
    visibilities_.resize(2 * shape.visibilities());
    engine_->prepare(shape, settings);
    if (split > 0) engine_->need_only_across(split);
  }

  void add(std::span<const std::byte> spectra, std::span<double> sums) override {
    Stopwatch watch;
    engine_->run({reinterpret_cast<const Real*>(spectra.data()), 2 * shape_.samples()},
                 visibilities_.span());
    seconds_in(seconds_, Step::cross_multiply) += watch.lap();
    if (split_ == 0) accumulate<Real>(visibilities_.span(), sums);
    for (int channel = 0; split_ > 0 && channel < shape_.channels; ++channel) {
      for (int j = split_; j < shape_.streams; ++j, sums = sums.subspan(2 * split_)) {
        const std::size_t first = channel * shape_.baselines() + XShape::baseline(0, j);
        accumulate<Real>(visibilities_.span().subspan(2 * first), sums.first(2 * split_));
      }
    }
    seconds_in(seconds_, Step::accumulate) += watch.lap();
  }

  StepSeconds seconds() const override { return seconds_; }

 private:
  XShape shape_;
  int split_;
  std::unique_ptr<Variant> variant_;
  XEngine<Real>* engine_;
  Buffer<Real> visibilities_;
  StepSeconds seconds_{};
};

template <class Real>
class CpuStages final : public Stages {
 public:
  CpuStages(VariantInfo xengine, Settings settings)
      : xengine_(std::move(xengine)), settings_(std::move(settings)) {}

  int value_bytes() const override { return 2 * sizeof(Real); }
  std::unique_ptr<Channeliser> channeliser(const Problem& problem,
                                           const CorrelatorOptions& options) const override {
    return make_channeliser<Real>(problem, isa_named(settings_.text("isa")), options);
  }
  std::unique_ptr<Multiplier> multiplier(const XShape& shape, int split) const override {
    return std::make_unique<EngineMultiplier<Real>>(xengine_, settings_, shape, split);
  }

 private:
  VariantInfo xengine_;
  Settings settings_;
};

class StagedCorrelator final : public Correlator {
 public:
  StagedCorrelator(const Problem& problem, const Stages& stages, const CorrelatorOptions& options)
      : options_(options),
        channeliser_(stages.channeliser(problem, options)),
        multiplier_(stages.multiplier({problem.voltages.streams, problem.channels(), options.batch},
                                      options.split)) {}

  void integrate(VoltageSource& source, Interval blocks, std::span<double> sums,
                 const Announce& announce) override {
    seconds_in(seconds_, Step::accumulate) += seconds_of([&] { std::ranges::fill(sums, 0.0); });
    for_each_batch(blocks, options_, [&](Interval batch) {
      if (announce) announce(batch.first);
      multiplier_->add(channeliser_->run(source, batch), sums);
    });
  }

  StepSeconds seconds() const override {
    return sum_of(sum_of(seconds_, channeliser_->seconds()), multiplier_->seconds());
  }

 private:
  CorrelatorOptions options_;
  std::unique_ptr<Channeliser> channeliser_;
  std::unique_ptr<Multiplier> multiplier_;
  StepSeconds seconds_{};
};

}  // namespace

bool has_step(const Problem& problem, Step step) {
  if (step == Step::coarse_delay || step == Step::fractional_sample) return problem.has_delays();
  if (step == Step::fringe_rotation) return problem.has_fringes();
  return step != Step::fft || !problem.is_channelised;
}

StepSeconds sum_of(StepSeconds first, const StepSeconds& second) {
  for (std::size_t step = 0; step < first.size(); ++step) first[step] += second[step];
  return first;
}

// A batch should stay in the last cache, but the X-engine needs some spectra to be efficient.
int batch_blocks(double spectrum_bytes, const CorrelatorOptions& options) {
  if (options.batch > 0) return options.batch;
  constexpr double wished_bytes = 8 << 20;
  constexpr double most_bytes = 64 << 20;
  const double wished = std::clamp(wished_bytes / spectrum_bytes, 128.0, 1024.0);
  const auto most = static_cast<std::int64_t>(std::clamp(most_bytes / spectrum_bytes, 1.0, wished));
  return static_cast<int>(
      ceiling_of(options.blocks, options.turns * ceiling_of(options.blocks, options.turns * most)));
}

// Delays change far more slowly than time, so the first and last blocks bound the others.
std::vector<Interval> samples_for(const Problem& problem, Interval blocks) {
  std::vector<Interval> samples(problem.voltages.streams);
  for (int stream = 0; stream < problem.voltages.streams; ++stream) {
    samples[stream] = {coarse_delay(problem, stream, blocks.first).sample,
                       coarse_delay(problem, stream, blocks.end - 1).sample + problem.length};
  }
  return samples;
}

std::unique_ptr<Correlator> Stages::correlator(const Problem& problem,
                                               const CorrelatorOptions& options) const {
  return std::make_unique<StagedCorrelator>(problem, *this, options);
}

std::unique_ptr<Stages> stages_around(const VariantInfo& xengine, const Settings& settings) {
  const std::string& precision = settings.text("precision");
  if (precision == "f32") return std::make_unique<CpuStages<float>>(xengine, settings);
  if (precision == "f64") return std::make_unique<CpuStages<double>>(xengine, settings);
  throw InputError("the correlator's spectra are not integers; set precision to f32 or f64");
}

std::unique_ptr<Correlator> make_correlator(const Problem& problem, const Stages& stages,
                                            CorrelatorOptions options) {
  const int streams = problem.voltages.streams, spectrum_bytes = stages.value_bytes() * streams;
  const bool is_free = options.batch == 0 && options.turns == 1;
  options.batch = batch_blocks(static_cast<double>(spectrum_bytes) * problem.channels(), options);
  // Channels that lie a power of two apart would all fall into the same sets of the caches.
  if (is_free && options.batch >= 128 && std::int64_t{options.batch} * spectrum_bytes % 8192 == 0)
    options.batch += static_cast<int>(ceiling_of(16, streams));
  return stages.correlator(problem, options);
}

}  // namespace fringe::correlator
