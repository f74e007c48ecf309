#include "jobs/correlate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/correlation_file.hpp"
#include "formats/delay_file.hpp"
#include "formats/own_files.hpp"
#include "fringe/error.hpp"
#include "jobs/correlation_output.hpp"
#include "kernels/correlator/kernel.hpp"
#include "mpi/ranks.hpp"
#include "support/stopwatch.hpp"

namespace fringe::jobs {
namespace {

using correlator::Problem;

void require_positive(const char* flag, std::optional<double> value) {
  if (value && !(std::isfinite(*value) && *value > 0))
    throw InputError(fmt::format("{} is {}; give a positive number", flag, *value));
}

void check(const CorrelateJob& job) {
  if (job.fft < 0 || job.fft > Problem::max_length) {
    throw InputError(fmt::format("--fft is {}; give a length up to {}, or 0 for channelised data",
                                 job.fft, Problem::max_length));
  }
  require_positive("--integration", job.integration_s);
  check_files(job, own::correlation(job.out));
  if (job.fft == 0 && job.lo_hz)
    throw InputError("--fft 0 cross-multiplies the channels as they are; leave --delays out");
}

Problem problem_of(const CorrelateJob& job, const vdif::Recording& recording) {
  const vdif::FrameFile& first = recording.files()[0];
  if (job.fft == 0 && first.format().channels > Problem::max_length) {
    throw InputError(fmt::format("{}: has {} channels, and at most {} can be correlated",
                                 first.name(), first.format().channels, Problem::max_length));
  }
  Problem problem{.voltages = recording.shape(),
                  .length = job.fft > 0 ? job.fft : static_cast<int>(first.format().channels),
                  .is_channelised = job.fft == 0,
                  .lo_hz = job.lo_hz.value_or(0)};
  if (!problem.voltages.is_complex && job.fft % 2 != 0)
    throw InputError(fmt::format("--fft is {}; real samples need an even length", job.fft));
  if (problem.blocks() == 0) {
    throw InputError(fmt::format(
        "--fft is {}, but the recording has {} samples of each stream; give a shorter length, or 0 "
        "for channelised data",
        job.fft, problem.voltages.samples));
  }
  if (!job.delays.empty()) problem.delays = delays_of_streams(job.delays, recording);
  return problem;
}

std::int64_t blocks_in_integration(const CorrelateJob& job, const Problem& problem) {
  if (!job.integration_s) return problem.blocks();
  const double block_s = problem.length / problem.voltages.rate_hz;
  const double blocks = std::round(*job.integration_s / block_s);
  if (blocks < 1) {
    throw InputError(fmt::format("--integration is {} s; give at least one block of {} s",
                                 *job.integration_s, block_s));
  }
  return static_cast<std::int64_t>(std::min(blocks, static_cast<double>(problem.blocks())));
}

void describe(const hdf5::Group& root, const CorrelateJob& job, const Problem& problem,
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
      {"fft_length", job.fft},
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

// None for a single process that was given no model.
std::optional<correlator::Layout> layout_for(const CorrelateJob& job, const Problem& problem) {
  if (job.model.empty() && ranks::count() == 1) return std::nullopt;
  const std::vector<std::string> names(correlator::model_names.begin(),
                                       correlator::model_names.end());
  const std::string name = to_text(
      Parameter::choice("--model", names, "").accept(job.model.empty() ? "time" : job.model));
  return correlator::Layout(
      static_cast<correlator::Model>(std::ranges::find(names, name) - names.begin()),
      ranks::count(), job.streaming_ranks, {problem.voltages.streams, problem.channels(), 1});
}

std::shared_ptr<const correlator::Stages> stages_for(const Choice& engine) {
  if (engine.variant->kernel == "xengine")
    return correlator::stages_around(*engine.variant, engine.settings);
  const std::shared_ptr<Variant> variant = engine.variant->create(engine.settings);
  return {variant, &dynamic_cast<correlator::Staged&>(*variant).stages()};
}

}  // namespace

void check_files(const CorrelatorFiles& job, const Output& out) {
  require_positive("--rate", job.rate_hz);
  if (const double hz = job.lo_hz.value_or(0); !(hz >= 0 && hz <= 1e15))
    throw InputError(fmt::format("--lo is {}; give a frequency from 0 to 1e15 Hz", hz));
  if (job.delays.empty() == job.lo_hz.has_value())
    throw InputError("--delays and --lo belong together; give both or neither");
  std::vector<fs::path> inputs(job.files.begin(), job.files.end());
  inputs.emplace_back(job.delays);
  own::check({out}, inputs, job.force);
}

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
  // The reference point counts too, since the blocks follow its time.
  double earliest_s = 0;
  double latest_s = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const DelayPolynomial& delay = rows[row];
    const double rate = std::max(std::abs(delay.d1), std::abs(delay.rate_at(duration_s)));
    if (!(std::abs(delay.d0) * shape.rate_hz <= 1e15 && rate <= 0.01)) {
      throw InputError(fmt::format(
          "{}: row {} starts at {} s and changes by up to {} s/s, beyond 1e15 samples or 0.01 s/s; "
          "give delays in seconds",
          name, row + 1, delay.d0, rate));
    }
    earliest_s = std::min(earliest_s, delay.d0);
    latest_s = std::max(latest_s, delay.d0);
  }
  if (latest_s - earliest_s >= duration_s) {
    throw InputError(
        fmt::format("{}: delays from {} to {} s leave no overlap in a recording of {} s; give "
                    "delays in seconds",
                    name, earliest_s, latest_s, duration_s));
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

Correlated correlate(const CorrelateJob& job, const Choice& engine, Observer& observer) {
  check(job);
  const TeamSize team(engine.threads());
  observer.start_computing();

  const Stopwatch scan_watch;
  vdif::Recording recording({job.files.begin(), job.files.end()},
                            {.rate_hz = job.rate_hz, .is_channelised = job.fft == 0});
  const double scan_s = scan_watch.seconds();
  const Problem problem = problem_of(job, recording);
  const std::int64_t each = blocks_in_integration(job, problem);
  const std::int64_t integrations = ceiling_of(problem.blocks(), each);
  // Measuring takes some tenths of a second, which only a long job wins back.
  const bool measures_plans = problem.length <= 1 << 14 &&
                              problem.voltages.samples >= (1LL << 31) / problem.voltages.streams;
  const CorrelationOutput output{
      job.out, each, job.integration_s.has_value(),
      [&](const hdf5::Group& root) { describe(root, job, problem, recording, each); }, observer};
  const std::optional<correlator::Layout> layout = layout_for(job, problem);
  correlator::StepSeconds steps{};
  std::vector<Counter> counters;
  if (layout) {
    correlator::Distributed fx(problem, *layout, *stages_for(engine), {each, measures_plans});
    counters = correlator::measure_link();
    write_correlation(output, problem, fx, recording, job.writes_in_parallel ? ranks::count() : 1);
    for (const Counter& counter : fx.counters()) counters.push_back(counter);
    steps = fx.seconds();
  } else {
    const auto fx = make_correlator(problem, *stages_for(engine), {each, measures_plans});
    write_correlation(output, problem, *fx, recording);
    steps = fx->seconds();
  }
  for (const std::string& warning : recording.warnings()) observer.warn(warning);
  return {problem, integrations, scan_s, steps, layout, counters};
}

}  // namespace fringe::jobs
