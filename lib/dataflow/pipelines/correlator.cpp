// The stages of `correlate` as actors, in float. An iteration is cut into slices of time, and a
// slice into tiles of some blocks of some streams.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "dataflow/pipelines/pipeline.hpp"
#include "jobs/baseline_weights.hpp"
#include "kernels/correlator/correlator.hpp"
#include "kernels/correlator/stages.hpp"

namespace fringe::dataflow {
namespace {

using correlator::BlockStart;
using correlator::Problem;
using correlator::Step;

constexpr const char* gpu_xengine = "cuda-tiles";

// Random codes that repeat, from another place for each stream.
class Noise final : public VoltageSource {
 public:
  Noise(const VoltageShape& shape, int bits, int length)
      : shape_(shape),
        decoder_(bits),
        bytes_((period + length) * shape.components() * ceiling_of(bits, 8)) {
    std::ranges::generate(bytes_, std::minstd_rand());
  }

  VoltageShape shape() const override { return shape_; }
  void load(std::span<const Interval> /*samples*/) override {}
  void unpack(int stream, Interval samples, float* out) const override {
    const int width = shape_.components();
    const std::int64_t first = (samples.first + stream * stream_step) & (period - 1);
    decoder_.decode(bytes_.data(), first * width, samples.size(), width, width, out);
  }

 private:
  static constexpr std::int64_t period = 1 << 22, stream_step = 100'003;

  VoltageShape shape_;
  Decoder decoder_;
  Buffer<std::uint8_t> bytes_;
};

class Correlator final : public Pipeline {
 public:
  Correlator(const Values& parameters, Voltages voltages) : source_(std::move(voltages.source)) {
    const int streams = parameter_within(parameters, "NUM_ANT", 1, 1 << 16);
    problem_.length = parameter_within(parameters, "FFT_SIZE", 1, Problem::max_length);
    bits_ = parameter_within(parameters, "BITS", 1, 16);
    if (!Decoder::knows(bits_))
      throw InputError(fmt::format("BITS is {}; give 1, 2, 4, 8 or 16", bits_));
    slices_ = parameter_within(parameters, "SLICES", 1, 1 << 20);
    tile_streams_ = parameter_within(parameters, "TILE_ANT", 1, streams);
    tile_blocks_ = parameter_within(parameters, "TILE_FFTS", 1, 1024);
    slice_rows_ = parameter_within(parameters, "SLICE_ROWS", 1, (1 << 24) / tile_blocks_);
    slice_tiles_ = slice_rows_ * ((streams + tile_streams_ - 1) / tile_streams_);
    // An odd number of cache lines keeps the rows of a tile in different sets.
    pitch_ = 16 * ((2 * problem_.length + 17) / 16 | 1);
    if (source_) {
      take_recording(streams, std::move(voltages));
    } else {
      describe_noise(streams, parameters);
    }
    if (!problem_.voltages.is_complex && problem_.length % 2 != 0)
      throw InputError(
          fmt::format("FFT_SIZE is {}; real samples need an even one", problem_.length));
    slice_ = {streams, problem_.channels(), static_cast<int>(slice_rows_ * tile_blocks_)};
  }

  std::vector<FifoSpec> fifos() const override {
    const Count tiles = slices_ * slice_tiles_, rows = Count{tile_streams_} * tile_blocks_;
    const auto stage = [&](Step from, Step to, Count row_bytes, const char* memory) {
      return FifoSpec{name_of(from), name_of(to), 1, 1, tiles, rows * row_bytes, memory};
    };
    const Count floats = pitch_ * Count{sizeof(float)}, pair = 2 * sizeof(float);
    std::vector<FifoSpec> all{
        stage(Step::read, Step::coarse_delay, 0, ""),
        stage(Step::coarse_delay, Step::unpack, sizeof(BlockStart), "starts"),
        stage(Step::coarse_delay, Step::fractional_sample, sizeof(BlockStart), "starts"),
        stage(Step::unpack, Step::fringe_rotation, floats, "samples"),
        stage(Step::fringe_rotation, Step::fft, floats,
              problem_.has_fringes() ? "blocks" : "samples"),
        stage(Step::fft, Step::fractional_sample, floats, "spectra"),
        stage(Step::fractional_sample, Step::corner_turn, floats, "spectra"),
        stage(Step::corner_turn, Step::cross_multiply, slice_.channels * pair, "channels"),
        {name_of(Step::cross_multiply), name_of(Step::accumulate), 1, slices_, slices_,
         static_cast<Count>(slice_.visibilities()) * pair, "visibilities"}};
    all[frames].produced = tiles;
    all[channels].consumed = slice_tiles_;
    return all;
  }

  std::vector<CostRule> cost_rules() const override {
    const auto items = static_cast<double>(slice_.streams) * problem_.length * slice_.spectra;
    std::vector<CostRule> rules{
        {name_of(Step::cross_multiply),
         true,
         "xengine",
         gpu_xengine,
         {"precision=f32", fmt::format("streams={}", slice_.streams)},
         {fmt::format("channels={}", slice_.channels), fmt::format("spectra={}", slice_.spectra)},
         "",
         static_cast<double>(slice_.samples())}};
    // The kernel `correlator` has only real samples.
    if (problem_.voltages.is_complex) return rules;
    for (std::size_t index = 0; index < correlator::step_names.size(); ++index) {
      const auto step = static_cast<Step>(index);
      CostRule& rule = rules.emplace_back(CostRule{name_of(step)});
      if (!has_step(problem_, step)) continue;
      rule.kernel = "correlator";
      rule.variant = "default";
      rule.required = {"precision=f32", fmt::format("stations={}", slice_.streams),
                       fmt::format("fft={}", problem_.length), fmt::format("bits={}", bits_),
                       fmt::format("delays={}", problem_.has_delays())};
      rule.counter = rule.actor + "_seconds";
      rule.items = step == Step::cross_multiply ? items : items / slice_tiles_;
      if (step == Step::read || step == Step::accumulate) rule.items = items * slices_;
    }
    return rules;
  }

  Fire bind(const std::string& actor, bool on_gpu, int elements, const Choose& choose) override {
    if (!source_) source_ = std::make_shared<Noise>(problem_.voltages, bits_, problem_.length);
    const auto& names = correlator::step_names;
    switch (static_cast<Step>(std::ranges::find(names, actor) - names.begin())) {
      case Step::read:
        return [this](const Firing& firing) { read(firing); };
      case Step::coarse_delay:
        return [this](const Firing& firing) { find_starts(firing); };
      case Step::unpack:
        return [this](const Firing& firing) { unpack(firing); };
      case Step::fringe_rotation:
        isa_ = isa_named(choose("xengine", "default", "f32").settings.text("isa"));
        return [this](const Firing& firing) { rotate(firing); };
      case Step::fft:
        transform_ = correlator::plan_transform<float>(problem_, tunes_fft());
        return [this](const Firing& firing) { transform(firing); };
      case Step::fractional_sample:
        return [this](const Firing& firing) { correct(firing); };
      case Step::corner_turn:
        return [this](const Firing& firing) { turn(firing); };
      case Step::cross_multiply:
        return multiplier(choose("xengine", on_gpu ? gpu_xengine : "default", "f32"),
                          on_gpu ? 1 : elements);
      case Step::accumulate:
        require_memory(32.0 * static_cast<double>(slice_.visibilities()), "the visibilities");
        sums_.resize(2 * slice_.visibilities());
        return [this](const Firing& firing) { accumulate(firing); };
    }
    throw InputError(fmt::format("the correlator has no kernel '{}'", actor));
  }

  double iterations() const override {
    return static_cast<double>(problem_.blocks()) / static_cast<double>(iteration_blocks());
  }

  void reset() override { std::ranges::fill(sums_, 0.0); }

  std::vector<Dataset> outputs() override {
    const auto count = static_cast<std::uint64_t>(slice_.channels);
    std::vector<Dataset> datasets{{"vis", {count, slice_.baselines(), 2}, sums_.span()}};
    if (const auto* recording = dynamic_cast<const vdif::Recording*>(source_.get())) {
      weights_ = jobs::BaselineWeights(problem_, *recording).of({0, problem_.blocks()});
      datasets.push_back({"weights", {slice_.baselines()}, weights_});
    }
    return datasets;
  }

  Reference reference(const Choose& choose) override {
    const Choice xengine = choose("xengine", "default", "f32");
    const std::shared_ptr plain = correlator::make_correlator(
        problem_, *correlator::stages_around(*xengine.variant, xengine.settings),
        {problem_.blocks(), tunes_fft()});
    const auto sums = std::make_shared<Buffer<double>>(sums_.size());
    return {"hand-written", true, 1e-4, [this, plain, sums] {
              plain->integrate(*source_, {0, problem_.blocks()}, sums->span(), {});
              return std::span<const double>(sums->span());
            }};
  }

 private:
  // In the order of fifos().
  enum : std::size_t {
    frames,
    starts,
    fractions,
    samples,
    blocks,
    spectra,
    corrected,
    channels,
    products
  };

  struct Tile {
    int first_stream, streams;
    Count spectrum;  // The first, within the slice.
    Count first_block;
    Count blocks;  // Fewer than tile_blocks_ at the end of the recording.
  };

  static std::string name_of(Step step) {
    return correlator::step_names[static_cast<std::size_t>(step)];
  }

  void take_recording(int streams, Voltages voltages) {
    problem_.voltages = source_->shape();
    problem_.delays = std::move(voltages.delays);
    problem_.lo_hz = voltages.lo_hz;
    if (problem_.voltages.streams != streams) {
      throw InputError(
          fmt::format("the recording has {0} streams, but the plan is for {1}; plan "
                      "with --set NUM_ANT={0}",
                      problem_.voltages.streams, streams));
    }
    if (problem_.blocks() == 0) {
      throw InputError(
          fmt::format("FFT_SIZE is {}, but the recording has {} samples of each "
                      "stream; plan with a smaller one",
                      problem_.length, problem_.voltages.samples));
    }
  }

  void describe_noise(int streams, const Values& parameters) {
    constexpr double noise_iterations = 8;
    const double count =
        noise_iterations * problem_.length * static_cast<double>(iteration_blocks());
    problem_.voltages = {streams, static_cast<std::int64_t>(std::min(count, 0x1p53)), 32e6,
                         parameter_within(parameters, "COMPLEX", 0, 1) == 1};
    if (parameter_within(parameters, "DELAYS", 0, 1) == 0) return;
    problem_.lo_hz = 1.4e9;
    for (int stream = 1; stream <= streams; ++stream)
      problem_.delays.push_back({1e-6 * stream / streams, -1e-6 * stream / streams, 1e-10});
  }

  bool tunes_fft() const { return problem_.length <= 1 << 14; }
  Count iteration_blocks() const { return slices_ * slice_rows_ * tile_blocks_; }

  Tile tile_of(const Firing& firing) const {
    const Count slice = firing.iteration * slices_ + firing.index / slice_tiles_;
    const Count place = firing.index % slice_tiles_;
    const int stream = static_cast<int>(place / slice_rows_) * tile_streams_;
    const Count spectrum = place % slice_rows_ * tile_blocks_;
    const Count block = slice * slice_.spectra + spectrum;
    return {stream, std::min(tile_streams_, slice_.streams - stream), spectrum, block,
            std::clamp<Count>(problem_.blocks() - block, 0, tile_blocks_)};
  }

  // Calls body(row, stream, block) for the rows of a tile, which are ordered [block][stream].
  template <class Body>
  void for_each_row(const Firing& firing, const Body& body) const {
    const Tile tile = tile_of(firing);
    for (Count block = 0, row = 0; block < tile.blocks; ++block) {
      for (int stream = 0; stream < tile.streams; ++stream, ++row)
        body(row, tile.first_stream + stream, tile.first_block + block);
    }
  }

  void read(const Firing& firing) const {
    const Interval all =
        Interval{0, iteration_blocks()}.shifted(firing.iteration * iteration_blocks());
    source_->load(samples_for(problem_, all.within({0, problem_.blocks()})));
  }

  void find_starts(const Firing& firing) const {
    auto* const out = firing.output<BlockStart>(starts);
    for_each_row(firing, [&](Count row, int stream, Count block) {
      out[row] = coarse_delay(problem_, stream, block);
    });
  }

  void unpack(const Firing& firing) const {
    const auto* const in = firing.input<BlockStart>(starts);
    auto* const out = firing.output<float>(samples);
    for_each_row(firing, [&](Count row, int stream, Count /*block*/) {
      source_->unpack(stream, {in[row].sample, in[row].sample + problem_.length},
                      out + row * pitch_);
    });
  }

  void rotate(const Firing& firing) const {
    if (!problem_.has_fringes()) return;
    const auto* const in = firing.input<float>(samples);
    auto* const out = firing.output<float>(blocks);
    for_each_row(firing, [&](Count row, int stream, Count block) {
      rotate_fringes(problem_, stream, block, in + row * pitch_, out + row * pitch_, isa_);
    });
  }

  void transform(const Firing& firing) const {
    auto* const in = firing.input<float>(blocks);
    auto* const out = firing.output<float>(spectra);
    for_each_row(firing, [&](Count row, int /*stream*/, Count /*block*/) {
      transform_(in + row * pitch_, out + row * pitch_);
    });
  }

  void correct(const Firing& firing) const {
    if (!problem_.has_delays()) return;
    const auto* const in = firing.input<BlockStart>(fractions);
    auto* const values = firing.output<float>(corrected);
    for_each_row(firing, [&](Count row, int /*stream*/, Count /*block*/) {
      correct_fraction(problem_, in[row].fraction, values + row * pitch_, isa_);
    });
  }

  // The tiles of a slice fill its tokens together, in the order in which the X-engine reads them.
  void turn(const Firing& firing) const {
    const Tile tile = tile_of(firing);
    auto* const in = firing.input<float>(corrected);
    const Count block_pitch = tile.streams * pitch_;
    std::fill(in + tile.blocks * block_pitch, in + tile_blocks_ * block_pitch, 0.0F);
    const Count token_floats = firing.fifos[channels].token_bytes / Count{sizeof(float)};
    float* const slice =
        firing.output<float>(channels) - firing.index % slice_tiles_ * token_floats;
    correlator::turn_corner<float>(
        {in, static_cast<std::size_t>(pitch_), tile_blocks_, tile.streams}, slice_,
        slice + 2 * (tile.spectrum * slice_.streams + tile.first_stream));
  }

  // An X-engine has a workspace, so each element needs its own.
  Fire multiplier(const Choice& choice, int copies) const {
    std::vector<std::shared_ptr<XEngine<float>>> engines(copies);
    for (auto& engine : engines) {
      engine = create<XEngine<float>>(choice);
      engine->prepare(slice_, choice.settings);
    }
    return [shape = slice_, engines](const Firing& firing) {
      engines[firing.element % engines.size()]->run(
          {firing.input<float>(channels), 2 * shape.samples()},
          {firing.output<float>(products), 2 * shape.visibilities()});
    };
  }

  void accumulate(const Firing& firing) {
    const auto* const in = firing.input<float>(products);
    for (Count slice = 0; slice < slices_; ++slice)
      correlator::accumulate<float>({in + slice * sums_.size(), sums_.size()}, sums_.span());
  }

  std::shared_ptr<VoltageSource> source_;
  Problem problem_;
  XShape slice_;
  int bits_ = 0, tile_streams_ = 0, tile_blocks_ = 0;
  Count slices_ = 0, slice_rows_ = 0, slice_tiles_ = 0;
  Count pitch_ = 0;  // Floats from one row of a tile to the next.
  Isa isa_ = Isa::baseline;
  correlator::Transform<float> transform_;
  Buffer<double> sums_;
  std::vector<double> weights_;
};

}  // namespace

std::unique_ptr<Pipeline> make_correlator(const Values& parameters, Voltages voltages) {
  return std::make_unique<Correlator>(parameters, std::move(voltages));
}

}  // namespace fringe::dataflow
