#include "kernels/correlator/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "fringe/buffer.hpp"
#include "kernels/common/difference.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "mpi/ranks.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {
namespace {

// Passes take turns with them, so that a variant cannot keep an answer.
constexpr std::size_t recordings = 2;

// Real samples with random codes, packed in memory.
class RandomSource final : public PackedSource {
 public:
  RandomSource(const VoltageShape& shape, int bits, std::uint64_t seed)
      : shape_(shape),
        bits_(bits),
        decoder_(bits),
        bytes_((shape.samples * shape.streams * bits + 7) / 8) {
    std::mt19937_64 engine(seed);
    for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(engine());
  }

  VoltageShape shape() const override { return shape_; }
  void load(std::span<const Interval> /*samples*/) override {}
  void unpack(int stream, Interval samples, float* out) const override {
    const Interval part = samples.within({0, shape_.samples});
    if (!part.covers(samples)) std::fill_n(out, samples.size(), 0.0F);
    if (part.empty()) return;
    decoder_.decode(bytes_.data(), stream * shape_.samples + part.first, part.size(), 1, 1,
                    out + (part.first - samples.first));
  }
  Packing packing(int /*stream*/) const override { return {bits_, {0, shape_.samples}}; }
  void pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const override {
    if (part.samples.empty()) return;
    copy_codes(bits_, bytes_.data(),
               {static_cast<std::size_t>(stream * shape_.samples + part.samples.first),
                static_cast<std::size_t>(part.samples.size()), 1, 1},
               parcel + part.codes_at, 0);
  }

 private:
  VoltageShape shape_;
  int bits_;
  Decoder decoder_;
  Buffer<std::uint8_t> bytes_;
};

double input_bytes(const Problem& problem, const Settings& settings) {
  return static_cast<double>(problem.voltages.samples) * problem.voltages.streams *
         static_cast<double>(settings.integer("bits")) / 8;
}

double output_bytes(const Problem& problem) {
  return 16.0 * static_cast<double>(problem.visibilities());
}

// Throws InputError unless its recordings and their answers fit in memory.
Problem generated_problem(const Settings& settings) {
  const auto length = static_cast<int>(settings.integer("fft"));
  Problem problem{.voltages = {.streams = static_cast<int>(settings.integer("stations")),
                               .samples = length * settings.integer("blocks"),
                               .rate_hz = 32e6},
                  .length = length,
                  .lo_hz = 1.4e9};
  require_memory(
      recordings * input_bytes(problem, settings) + (recordings + 1) * output_bytes(problem),
      "a correlator of so many stations, channels and blocks");
  std::mt19937_64 engine(settings.integer("seed"));
  const auto up_to = [&](double most) {
    return most * (static_cast<double>(engine() >> 11) * 0x1p-52 - 1);
  };
  for (int station = 0; settings.flag("delays") && station < problem.voltages.streams; ++station)
    problem.delays.push_back({up_to(1e-6), up_to(1e-6), up_to(1e-10)});
  return problem;
}

RandomSource generated_source(const Problem& problem, const Settings& settings, std::size_t index) {
  return {problem.voltages, static_cast<int>(settings.integer("bits")),
          settings.integer("seed") * recordings + index};
}

double textbook_flops(const Problem& problem) {
  return static_cast<double>(problem.blocks()) * (problem.block_flops() * problem.voltages.streams +
                                                  8 * static_cast<double>(problem.visibilities()));
}

class CorrelatorTrial final : public TypedTrial<FxVariant> {
 public:
  CorrelatorTrial(const Settings& settings, const fs::path& folder,
                  std::unique_ptr<Variant> variant)
      : TypedTrial(std::move(variant), settings),
        problem_(generated_problem(settings)),
        visibilities_(ranks::index() == 0 ? 2 * problem_.visibilities() : 0),
        expected_(recordings * visibilities_.size()) {
    StoredArrays(folder).read(expected_.span());
    for (std::size_t index = 0; index < recordings; ++index)
      sources_.push_back(generated_source(problem_, settings, index));
  }

  void prepare() override { variant_->prepare(problem_, settings_); }

  void reset() override {
    turn_ = (turn_ + 1) % recordings;
    std::ranges::fill(visibilities_, NAN);
  }

  void run() override {
    const StepSeconds before = variant_->seconds();
    pass_seconds_.push_back(
        seconds_of([&] { variant_->run(sources_[turn_], visibilities_.span()); }));
    const StepSeconds after = variant_->seconds();
    for (std::size_t step = 0; step < after.size(); ++step)
      step_seconds_[step].push_back(after[step] - before[step]);
  }

  Check check() const override {
    const double* expected = &expected_[turn_ * visibilities_.size()];
    Difference worst;
    for (std::size_t at = 0; at < visibilities_.size(); at += 2)
      worst.take({visibilities_[at], visibilities_[at + 1]}, {expected[at], expected[at + 1]},
                 at / 2);
    return {.error = worst.relative(),
            .worst = "channel " + std::to_string(worst.place / problem_.baselines()) +
                     ", baseline " + std::to_string(worst.place % problem_.baselines())};
  }

  Work work() const override {
    const VoltageShape& shape = problem_.voltages;
    Work work{.executed_flops = variant_->executed_flops().value_or(textbook_flops(problem_)),
              .counters = variant_->counters()};
    // The harness adds up the work of the ranks.
    if (ranks::index() > 0) return work;
    work.items = static_cast<std::uint64_t>(shape.samples) * shape.streams;
    work.flops = textbook_flops(problem_);
    work.compulsory_bytes = input_bytes(problem_, settings_) + output_bytes(problem_);
    for (std::size_t step = 0; step < step_names.size(); ++step) {
      Counter counter{std::string(step_names[step]) + "_seconds", median(step_seconds_[step]), "s"};
      if (!has_step(problem_, static_cast<Step>(step)) || counter.value == 0) {
        counter.value = std::nullopt;
        counter.reason = "no stage of its own here";
      }
      work.counters.push_back(counter);
    }
    work.counters.push_back(
        {"real_time_factor",
         static_cast<double>(shape.samples) / shape.rate_hz / median(pass_seconds_), ""});
    return work;
  }

 private:
  Problem problem_;
  Buffer<double> visibilities_;
  Buffer<double> expected_;
  std::vector<RandomSource> sources_;
  std::size_t turn_ = 0;
  std::vector<double> pass_seconds_;
  std::array<std::vector<double>, step_names.size()> step_seconds_;
};

class CorrelatorKernel final : public KernelBase {
 public:
  CorrelatorKernel()
      : KernelBase(
            {.name = "correlator",
             .summary =
                 "An FX correlator, from packed samples through delays and FFTs to visibilities",
             .items = "samples",
             .default_variant = "tuned",
             .parameters =
                 {Parameter::integer("stations", 8, 1, 1 << 16, "Each has one real stream"),
                  Parameter::power_of_two("fft", 512, 2, 1 << 20, "Samples in a block"),
                  Parameter::integer("blocks", 2048, 1, 1 << 24, "Blocks in the integration"),
                  Parameter::power_of_two("bits", 2, 1, 16, "Bits in a sample"),
                  Parameter::flag("delays", true, "Whether the stations have moving delays"),
                  Parameter::integer("seed", 1, 0, 1'000'000'000, "Seed of samples and delays")},
             .traits = {.size_parameters = {"blocks"},
                        .length_parameter = "blocks",
                        .demand = "voltage_samples"}},
            "give recordings to the command correlate") {}

  InputSummary write_inputs(const Settings& settings, const fs::path& /*data*/,
                            const fs::path& folder) const override {
    const Problem problem = generated_problem(settings);
    const std::size_t each = 2 * problem.visibilities();
    Buffer<double> expected(recordings * each);
    for (std::size_t index = 0; index < recordings; ++index) {
      RandomSource source = generated_source(problem, settings, index);
      reference_visibilities(problem, source, expected.span().subspan(index * each, each));
    }
    store_arrays(folder, {std::as_bytes(expected.span())});
    return {};
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return std::make_unique<CorrelatorTrial>(settings, folder, std::move(variant));
  }
};

}  // namespace

std::unique_ptr<Kernel> make_kernel() { return std::make_unique<CorrelatorKernel>(); }

}  // namespace fringe::correlator
