#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "cli/correlation_output.hpp"
#include "cli/job.hpp"
#include "formats/correlation_file.hpp"
#include "formats/delay_file.hpp"
#include "formats/vdif.hpp"
#include "fringe/error.hpp"
#include "kernels/correlator/kernel.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using correlator::Problem;

struct CorrelateArguments {
  std::vector<std::string> files;
  int fft = 0;
  std::optional<double> rate_hz, lo_hz, integration_s;
  std::string delays, out;
  VariantChoice choice;
  std::string model;
  int streaming_ranks = 1;
  bool writes_in_parallel = false;
  double timeout_s = 600;
};

void check(const CorrelateArguments& arguments) {
  if (arguments.fft < 0 || arguments.fft > Problem::max_length) {
    throw InputError(fmt::format("--fft is {}; give a length up to {}, or 0 for channelised data",
                                 arguments.fft, Problem::max_length));
  }
  for (const auto& [flag, value] :
       {std::pair("--rate", arguments.rate_hz.value_or(1)),
        std::pair("--timeout", arguments.timeout_s),
        std::pair("--integration", arguments.integration_s.value_or(1))}) {
    if (!std::isfinite(value) || value <= 0)
      throw InputError(fmt::format("{} is {}; give a positive number", flag, value));
  }
  if (const double hz = arguments.lo_hz.value_or(0); !(hz >= 0 && hz <= 1e15))
    throw InputError(fmt::format("--lo is {}; give a frequency from 0 to 1e15 Hz", hz));
  if (arguments.delays.empty() == arguments.lo_hz.has_value())
    throw InputError("--delays and --lo belong together; give both or neither");
  if (arguments.fft == 0 && arguments.lo_hz)
    throw InputError("--fft 0 cross-multiplies the channels as they are; leave --delays out");
}

// The file has a row for each stream, each thread or each file.
std::vector<DelayPolynomial> delays_of_streams(const std::string& name,
                                               const vdif::Recording& recording) {
  const std::vector<DelayPolynomial> rows = read_delays(name);
  const std::vector<vdif::Recording::Stream>& streams = recording.streams();
  const std::size_t threads = std::ranges::count(streams, 0, &vdif::Recording::Stream::channel);
  const std::size_t files = recording.files().size();
  if (rows.size() != streams.size() && rows.size() != threads && rows.size() != files) {
    throw InputError(fmt::format(
        "{}: has {} rows of delays; give one for each stream ({}), thread ({}) or file ({})", name,
        rows.size(), streams.size(), threads, files));
  }
  const VoltageShape shape = recording.shape();
  const double duration_s = static_cast<double>(shape.samples) / shape.rate_hz;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const DelayPolynomial& delay = rows[row];
    const double rate = std::max(std::abs(delay.d1), std::abs(delay.rate_at(duration_s)));
    if (!(std::abs(delay.d0) * shape.rate_hz <= 1e15 && rate <= 0.01)) {
      throw InputError(fmt::format(
          "{}: row {} starts at {} s and changes by up to {} s/s, beyond 1e15 samples or 0.01 s/s; "
          "give delays in seconds",
          name, row + 1, delay.d0, rate));
    }
    if (std::abs(delay.d0) < duration_s || ranks::index() > 0) continue;
    warn(fmt::format("{}: the delay of {} s in row {} exceeds the recording's {} s", name, delay.d0,
                     row + 1, duration_s));
  }
  std::vector<DelayPolynomial> delays;
  std::size_t threads_begun = 0;
  for (const vdif::Recording::Stream& stream : streams) {
    if (stream.channel == 0) ++threads_begun;
    const std::size_t coarser = rows.size() == threads ? threads_begun - 1 : stream.file;
    delays.push_back(rows[rows.size() == streams.size() ? delays.size() : coarser]);
  }
  return delays;
}

Problem problem_of(const CorrelateArguments& arguments, const vdif::Recording& recording) {
  const vdif::FrameFile& first = recording.files()[0];
  if (arguments.fft == 0 && first.format().channels > Problem::max_length) {
    throw InputError(fmt::format("{}: has {} channels, and at most {} can be correlated",
                                 first.name(), first.format().channels, Problem::max_length));
  }
  Problem problem{
      .voltages = recording.shape(),
      .length = arguments.fft > 0 ? arguments.fft : static_cast<int>(first.format().channels),
      .is_channelised = arguments.fft == 0,
      .lo_hz = arguments.lo_hz.value_or(0)};
  if (!problem.voltages.is_complex && arguments.fft % 2 != 0)
    throw InputError(fmt::format("--fft is {}; real samples need an even length", arguments.fft));
  if (problem.blocks() == 0) {
    throw InputError(fmt::format(
        "--fft is {}, but the recording has {} samples of each stream; give a shorter length, or 0 "
        "for channelised data",
        arguments.fft, problem.voltages.samples));
  }
  if (!arguments.delays.empty()) problem.delays = delays_of_streams(arguments.delays, recording);
  return problem;
}

std::int64_t blocks_in_integration(const CorrelateArguments& arguments, const Problem& problem) {
  if (!arguments.integration_s) return problem.blocks();
  const double block_s = problem.length / problem.voltages.rate_hz;
  const double blocks = std::round(*arguments.integration_s / block_s);
  if (blocks < 1) {
    throw InputError(fmt::format("--integration is {} s; give at least one block of {} s",
                                 *arguments.integration_s, block_s));
  }
  return static_cast<std::int64_t>(std::min(blocks, static_cast<double>(problem.blocks())));
}

void describe(const hdf5::Group& root, const CorrelateArguments& arguments, const Problem& problem,
              const vdif::Recording& recording, std::int64_t integration_blocks) {
  std::vector<std::int64_t> streams;
  std::vector<std::int64_t> thread_ids;
  for (const vdif::Recording::Stream& stream : recording.streams()) {
    const int id = recording.files()[stream.file].threads()[stream.thread].id;
    streams.insert(streams.end(), {static_cast<std::int64_t>(stream.file), id, stream.channel});
    if (stream.channel == 0) thread_ids.push_back(id);
  }
  root.write("streams", {streams.size() / 3, 3}, streams.data());
  root.write("thread_ids", {thread_ids.size()}, thread_ids.data());
  const vdif::Recording::Losses losses = recording.losses();
  const std::vector<std::pair<std::string, std::int64_t>> integers{
      {"fft_length", arguments.fft},
      {"is_complex", problem.voltages.is_complex},
      {"n_samples", problem.is_channelised ? problem.blocks() : problem.voltages.samples},
      {"n_blocks", problem.blocks()},
      {"integration_blocks", integration_blocks},
      {"ref_epoch", recording.earliest().epoch()},
      {"start_seconds", recording.earliest().seconds()},
      {"start_frame", recording.earliest().frame()},
      {"invalid_frames", losses.invalid_frames},
      {"zeroed_frames", losses.zeroed_frames},
      {"truncated_bytes", losses.truncated_bytes}};
  for (const auto& [name, value] : integers) set_scalar(root, name, value);
  set_scalar(root, "sample_rate_hz", static_cast<double>(recording.files()[0].rate_hz()));
  if (problem.has_delays()) set_scalar(root, "lo_hz", problem.lo_hz);
}

Job job_for(const CorrelateArguments& arguments, const Context& context, const Topology& topology) {
  Job job;
  job.refuse_overwriting({arguments.out}, arguments.delays);
  for (const std::string& input : arguments.files) job.refuse_overwriting({arguments.out}, input);
  const auto [variant, tuned, given] = arguments.choice.for_kernel("xengine", context.registry);
  job.variant = &context.registry.variant(variant == "cuda-fx" ? "correlator" : "xengine", variant);
  const Axes defaults{{"threads", {std::int64_t{job.share_host(topology)}}},
                      {"precision", {std::string("f32")}}};
  const Axes assignments = joined({defaults, tuned, given});
  job.settings = variant_settings(*job.variant, assignments, topology);
  job.pin_threads = asks_for_pinning(assignments);
  return job;
}

void print_times(const Problem& problem, const correlator::StepSeconds& steps, double scan_s,
                 double total_s) {
  std::vector<std::vector<std::string>> rows;
  double other_s = total_s;
  const auto add = [&](std::string name, double seconds) {
    std::ranges::replace(name, '_', ' ');
    rows.push_back(
        {"  " + name, with_prefix(seconds, "s"), fmt::format("{:.1f}%", 100 * seconds / total_s)});
    other_s -= seconds;
  };
  add("scan headers", scan_s);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (has_step(problem, static_cast<correlator::Step>(step)) && steps[step] > 0)
      add(correlator::step_names[step], steps[step]);
  }
  add("plan, wait and write", std::max(other_s, 0.0));
  const auto samples = static_cast<double>(problem.blocks() * problem.length);
  fmt::print("{}{} in {:.3f} s: {}, real-time factor {:.3g}; peak memory {}\n",
             format_table(rows, "lrr"), with_prefix(samples * problem.voltages.streams, "samples"),
             total_s, with_prefix(samples * problem.voltages.streams / total_s, "samples/s"),
             samples / problem.voltages.rate_hz / total_s, with_prefix(peak_resident_bytes(), "B"));
}

// None for a single process that was given no model.
std::optional<correlator::Layout> layout_for(const CorrelateArguments& arguments,
                                             const Problem& problem) {
  if (arguments.model.empty() && ranks::count() == 1) return std::nullopt;
  const std::vector<std::string> names(correlator::model_names.begin(),
                                       correlator::model_names.end());
  const std::string name = to_text(Parameter::choice("--model", names, "")
                                       .accept(arguments.model.empty() ? "time" : arguments.model));
  return correlator::Layout(
      static_cast<correlator::Model>(std::ranges::find(names, name) - names.begin()),
      ranks::count(), arguments.streaming_ranks, {problem.voltages.streams, problem.channels(), 1});
}

std::shared_ptr<const correlator::Stages> stages_for(const Job& job) {
  if (job.variant->kernel == "xengine") return correlator::stages_round(*job.variant, job.settings);
  const std::shared_ptr<Variant> variant = job.variant->create(job.settings);
  return {variant, &dynamic_cast<correlator::Staged&>(*variant).stages()};
}

void print_ranks(const correlator::Layout& layout, const std::vector<Counter>& counters) {
  std::vector<std::vector<std::string>> rows;
  for (const Counter& counter : counters) {
    if (counter.value)
      rows.push_back(
          {"  " + counter.name, fmt::format("{:.12g} {}", *counter.value, counter.unit)});
  }
  fmt::print(
      "The times and the memory are rank 0's. Model {} on {} ranks, of which {} correlate:\n{}",
      correlator::model_names[static_cast<int>(layout.model())], layout.ranks(),
      layout.correlation_ranks(), format_table(rows, "lr"));
}

int correlate(const CorrelateArguments& arguments, const Context& context) {
  const Stopwatch watch;
  check(arguments);
  ranks::set_patience(arguments.timeout_s);
  const Topology topology = Topology::of_host();
  const Job job = job_for(arguments, context, topology);
  omp_set_num_threads(job.threads());
  job.pin_if_asked(topology);

  const Stopwatch scan_watch;
  vdif::Recording recording({arguments.files.begin(), arguments.files.end()},
                            {.rate_hz = arguments.rate_hz, .is_channelised = arguments.fft == 0});
  const double scan_s = scan_watch.seconds();
  const Problem problem = problem_of(arguments, recording);
  const std::int64_t each = blocks_in_integration(arguments, problem);
  const std::int64_t integrations = ceiling_of(problem.blocks(), each);
  // Measuring takes some tenths of a second, which only a long job wins back.
  const bool measures_plans = problem.length <= 1 << 14 &&
                              problem.voltages.samples >= (1LL << 31) / problem.voltages.streams;
  const CorrelationOutput output{
      arguments.out, each, arguments.integration_s.has_value(),
      [&](const hdf5::Group& root) { describe(root, arguments, problem, recording, each); }};
  const std::optional<correlator::Layout> layout = layout_for(arguments, problem);
  correlator::StepSeconds steps{};
  std::vector<Counter> counters;
  if (layout) {
    correlator::Distributed pipeline(problem, *layout, *stages_for(job), {each, measures_plans});
    counters = correlator::measure_link();
    write_correlation(output, problem, pipeline, recording,
                      arguments.writes_in_parallel ? ranks::count() : 1);
    for (const Counter& counter : pipeline.counters()) counters.push_back(counter);
    steps = pipeline.seconds();
  } else {
    const auto pipeline = make_pipeline(problem, *stages_for(job), {each, measures_plans});
    write_correlation(output, problem, *pipeline, recording);
    steps = pipeline->seconds();
  }
  const bool speaks = ranks::index() == 0;
  ranks::leave();
  if (!speaks) return 0;
  for (const std::string& warning : recording.warnings()) warn(warning);
  fmt::print(
      "{} streams, {} channels, {} blocks in {} integration{}; X-engine {} in {}, {} thread{}\n",
      problem.voltages.streams, problem.channels(), problem.blocks(), integrations,
      integrations == 1 ? "" : "s", job.variant->name, job.settings.text("precision"),
      job.threads(), job.threads() == 1 ? "" : "s");
  print_times(problem, steps, scan_s, watch.seconds());
  if (layout) print_ranks(*layout, counters);
  return 0;
}

Action correlate_command(Options& options) {
  const auto a = std::make_shared<CorrelateArguments>();
  options.add("input", "FILE.vdif", a->files, "A file for each station, or one of many threads",
              Need::required);
  options.add("--fft", "L", a->fft, "Samples in a transform; 0 if the data are channelised already",
              Need::required);
  options.add("--rate", "HZ", a->rate_hz,
              "Samples in a second of one channel (default: that of EDV 3 headers)");
  options.add("--delays", "FILE", a->delays, "d0, d1 and d2 of each stream, thread or file");
  options.add("--lo", "HZ", a->lo_hz, "The frequency of the local oscillator, with --delays");
  options.add("--integration", "S", a->integration_s,
              "Write a sum for every so many seconds (default: one of everything)");
  a->choice.declare(
      options, "The X-engine (default: the fastest on a CPU), or cuda-fx for all stages on a GPU");
  options.add("--model", "NAME", a->model,
              "Under mpirun: time (the default), bcast, p2p, passing, passing-double or frequency");
  options.add("--streaming-ranks", "N", a->streaming_ranks,
              "The ranks that only read, in the model time (default: 1)");
  options.flag("--parallel-output", a->writes_in_parallel,
               "Every rank writes a part of the output");
  options.add("--timeout", "S", a->timeout_s,
              "The longest that a rank waits for another (default: 600)");
  options.add("--out", "OUT.h5", a->out, "Write the visibilities", Need::required);
  return [a](const Context& context) { return correlate(*a, context); };
}

const bool has_correlate =
    add_command({"correlate", "Correlate VDIF recordings", correlate_command, true});

}  // namespace
}  // namespace fringe::cli
