#include <cmath>
#include <limits>

#include "kernels/common/difference.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/xengine/answer.hpp"
#include "kernels/xengine/extensions.hpp"
#include "kernels/xengine/trial.hpp"

namespace fringe::xengine {
namespace {

// As doubles, because the product of the largest sizes does not fit in 64 bits.
double input_bytes(const XShape& shape, double each) {
  return 2 * each * shape.streams * shape.channels * shape.spectra;
}
double output_bytes(const XShape& shape, std::size_t each) {
  return 2.0 * static_cast<double>(each * shape.baselines()) * shape.channels;
}

// Keeps the upper four bits of each part.
void narrow_to_4_bits(Case& inputs) {
  require_memory(input_bytes(inputs.shape, 2), "the reference answer for 4-bit samples");
  for (std::int8_t& part : inputs.samples) part = static_cast<std::int8_t>(part >> 4);
  inputs.expected = {};
  inputs.expected = exact_visibilities(inputs.shape, inputs.samples.span());
}

template <class Sample>
class XEngineTrial final : public TypedTrial<XEngine<Sample>> {
  using Base = TypedTrial<XEngine<Sample>>;
  using Base::settings_, Base::variant_;
  static constexpr bool is_packed = std::is_same_v<Sample, Nibbles>;
  static constexpr bool is_exact = !std::is_floating_point_v<Sample>;
  static constexpr std::size_t parts = is_packed ? 1 : 2;  // Samples that make a complex value.
  using Sum = XSum<Sample>;

 public:
  XEngineTrial(Case inputs, std::unique_ptr<Variant> variant, Settings settings)
      : Base(std::move(variant), std::move(settings)),
        inputs_(std::move(inputs)),
        shape_(inputs_.shape) {
    if (is_packed) narrow_to_4_bits(inputs_);
    require_memory(compulsory_bytes(), "the X-engine variant's copy of the problem");
    samples_.resize(parts * shape_.samples());
    visibilities_.resize(2 * shape_.visibilities());
  }

  void prepare() override { variant_->prepare(shape_, settings_); }

  // Each pass moves the channels round by one and exchanges re with im, which conjugates the
  // visibilities. A variant that kept anything of the pass before is then wrong.
  void reset() override {
    ++pass_;
    const std::size_t each = shape_.samples() / shape_.channels;
    const std::size_t swap = pass_ % 2;
    const std::vector<double> gains = this->gains();
    parallel_for(shape_.channels, [&](std::size_t c) {
      const std::int8_t* from = &inputs_.samples[2 * source_of(c) * each];
      Sample* to = &samples_[parts * c * each];
      for (int t = 0; t < shape_.spectra; ++t) {
        for ([[maybe_unused]] const double gain : gains) {
          if constexpr (is_packed) {
            *to++ = nibbles_of(from[swap], from[1 - swap]);
          } else {
            *to++ = static_cast<Sample>(gain * from[swap]);
            *to++ = static_cast<Sample>(gain * from[1 - swap]);
          }
          from += 2;
        }
      }
      using Limits = std::numeric_limits<Sum>;
      std::fill_n(&visibilities_[2 * c * shape_.baselines()], 2 * shape_.baselines(),
                  is_exact ? Limits::max() / 2 : Limits::quiet_NaN());
    });
  }

  void run() override { variant_->run(samples_.span(), visibilities_.span()); }

  Check check() const override {
    std::vector<Difference> of_threads(team_size());
    parallel_for(shape_.channels,
                 [&](std::size_t c) { of_threads[thread_index()].take(compare_channel(c)); });
    Difference worst;
    for (const Difference& difference : of_threads) worst.take(difference);
    return {.error = worst.error,
            .worst = "channel " + std::to_string(worst.place / shape_.baselines()) + ", baseline " +
                     std::to_string(worst.place % shape_.baselines())};
  }

  std::vector<NamedArray> named_arrays() const override {
    return {{"the samples", samples_.data()}, {"the visibilities", visibilities_.data()}};
  }

  Work work() const override {
    const double flops = 8.0 * static_cast<double>(shape_.visibilities()) * shape_.spectra;
    const auto* counting = dynamic_cast<const Counting*>(variant_.get());
    return {.items = shape_.samples(),
            .flops = flops,
            .executed_flops = variant_->executed_flops().value_or(flops),
            .compulsory_bytes = compulsory_bytes(),
            .counters = counting != nullptr ? counting->counters() : std::vector<Counter>()};
  }

  // What `correlate` does: other arrays in each call, and on several ranks only some baselines.
  Check check_promises(std::unique_ptr<Variant> fresh) override {
    variant_.reset();
    samples_ = {};
    visibilities_ = {};
    const XShape shape{shape_.streams, std::min(shape_.channels, 2), std::min(shape_.spectra, 64)};
    Case inputs{shape, random_samples(shape, 1), {}};
    inputs.expected = exact_visibilities(shape, inputs.samples.span());
    XEngineTrial small(std::move(inputs), std::move(fresh), settings_);
    small.prepare();
    Check worst;
    keep_worse(worst, checked_pass(small), "on a small shape");
    const auto old = std::pair(relocate(small.samples_), relocate(small.visibilities_));
    keep_worse(worst, checked_pass(small), "run() must use the arrays that it is given");
    if (shape.streams == 1) return worst;
    small.split_ = shape.streams / 2;
    small.variant_->need_only_across(shape.streams / 2);
    keep_worse(worst, checked_pass(small), "after need_only_across()");
    return worst;
  }

 private:
  double compulsory_bytes() const {
    return input_bytes(shape_, is_packed ? 0.5 : sizeof(Sample)) +
           output_bytes(shape_, sizeof(Sum));
  }

  std::size_t source_of(std::size_t channel) const { return (channel + pass_) % shape_.channels; }

  // Of each stream. They make floating-point samples use their whole mantissa.
  std::vector<double> gains() const {
    std::vector<double> gains(shape_.streams, 1);
    for (std::size_t s = 0; !is_exact && s < gains.size(); ++s)
      gains[s] = 1 / std::sqrt(static_cast<double>(2 + (s + pass_) % 29));
    return gains;
  }

  // The error of baseline (i, j) is relative to sqrt(V_ii · V_jj). Exact sums stay below 2⁵³, so
  // doubles hold them.
  Difference compare_channel(std::size_t c) const {
    const std::int64_t* expected = &inputs_.expected[2 * source_of(c) * shape_.baselines()];
    const Sum* actual = &visibilities_[2 * c * shape_.baselines()];
    const std::vector<double> gains = this->gains();
    const double sign = pass_ % 2 == 0 ? 1 : -1;
    std::vector<double> amplitudes(gains.size());
    Difference worst;
    for (std::size_t j = 0, b = 0; j < gains.size(); ++j) {
      amplitudes[j] =
          gains[j] * std::sqrt(static_cast<double>(expected[2 * XShape::baseline(j, j)]));
      for (std::size_t i = 0; i <= j; ++i, ++b) {
        if (split_ > 0 && (i >= split_ || j < split_)) continue;
        const double gain = gains[i] * gains[j];
        const double error = magnitude({actual[2 * b] - gain * expected[2 * b],
                                        actual[2 * b + 1] - sign * gain * expected[2 * b + 1]});
        if (error != 0)
          worst.take({0, error / (amplitudes[i] * amplitudes[j]), c * shape_.baselines() + b});
      }
    }
    return worst;
  }

  Case inputs_;
  XShape shape_;
  Buffer<Sample> samples_;
  Buffer<Sum> visibilities_;
  std::size_t pass_ = 0;
  std::size_t split_ = 0;  // If it is set, only the baselines across it are compared.
};

// Without its answer. Throws InputError unless the answer and `copies` of the samples fit in
// memory.
Case generated_case(const Settings& settings, int copies) {
  const XShape shape{static_cast<int>(settings.integer("streams")),
                     static_cast<int>(settings.integer("channels")),
                     static_cast<int>(settings.integer("spectra"))};
  require_memory(copies * input_bytes(shape, 1) + output_bytes(shape, sizeof(std::int64_t)),
                 "an X-engine of so many streams, channels and spectra");
  return {shape, random_samples(shape, settings.integer("seed")), {}};
}

class XEngineKernel final : public KernelBase {
 public:
  XEngineKernel()
      : KernelBase(
            {.name = "xengine",
             .summary =
                 "Cross-multiplies the spectra of every pair of streams, and sums them over time",
             .items = "samples",
             .default_variant = "tiled",
             .parameters = {Parameter::integer("streams", 64, 1, 1 << 16,
                                               "Inputs, each one polarisation of one antenna"),
                            Parameter::integer("channels", 16, 1, 1 << 24, "Frequency channels"),
                            Parameter::integer("spectra", 1024, 1, 1 << 24,
                                               "Spectra in an integration"),
                            Parameter::integer("seed", 1, 0, 1'000'000'000,
                                               "Seed of the random samples")},
             .traits = {.size_parameters = {"spectra", "channels"},
                        .length_parameter = "spectra",
                        .demand = "channel_samples"}}) {}

  InputSummary write_inputs(const Settings& settings, const fs::path& /*data*/,
                            const fs::path& folder) const override {
    const Case inputs = generated_case(settings, 3);
    store_arrays(folder,
                 {std::as_bytes(exact_visibilities(inputs.shape, inputs.samples.span()).span())});
    return {};
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    Case inputs = generated_case(settings, 1);
    inputs.expected.resize(2 * inputs.shape.visibilities());
    StoredArrays(folder).read(inputs.expected.span());
    return make_trial(std::move(inputs), std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings) {
  const auto make = [&]<class Sample>(Sample) -> std::unique_ptr<Trial> {
    return std::make_unique<XEngineTrial<Sample>>(std::move(inputs), std::move(variant), settings);
  };
  if (dynamic_cast<XEngine<Nibbles>*>(variant.get()) != nullptr) return make(Nibbles{});
  if (settings.text("precision") == "i8") return make(std::int8_t{});
  return settings.text("precision") == "f32" ? make(float{}) : make(double{});
}

std::unique_ptr<Kernel> make_kernel() { return std::make_unique<XEngineKernel>(); }

}  // namespace fringe::xengine
