#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/job_setup.hpp"
#include "fringe/error.hpp"
#include "jobs/correlate.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using correlator::Problem;

struct CorrelateArguments : jobs::CorrelateJob {
  VariantRequest request;
  double timeout_s = 600;
};

// An X-engine, or a correlator that runs all stages on a device.
const VariantInfo& engine_named(const std::string& name, const Registry& registry) {
  for (const VariantInfo* whole : registry.variants("correlator")) {
    if (whole->name == name && whole->backend != "cpu") return *whole;
  }
  return registry.variant("xengine", name);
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
  if (!(arguments.timeout_s > 0 && std::isfinite(arguments.timeout_s)))
    throw InputError(fmt::format("--timeout is {}; give a positive number", arguments.timeout_s));
  ranks::set_timeout(arguments.timeout_s);
  JobSetup setup;
  const auto [variant, tuned, given] = arguments.request.for_kernel("xengine", context.registry);
  const jobs::Choice engine = setup.choose(engine_named(variant, context.registry),
                                           joined({{{"precision", {"f32"}}}, tuned, given}));
  const jobs::Correlated done = jobs::correlate(arguments, engine, setup);
  const bool prints = ranks::index() == 0;
  ranks::leave();
  if (!prints) return 0;

  Progress::erase_line();
  fmt::print(
      "{} streams, {} channels, {} blocks in {} integration{}; X-engine {} in {}, {} thread{}\n",
      done.problem.voltages.streams, done.problem.channels(), done.problem.blocks(),
      done.integrations, done.integrations == 1 ? "" : "s", engine.variant->name,
      engine.settings.text("precision"), engine.threads(), engine.threads() == 1 ? "" : "s");
  print_times(done.problem, done.steps, done.scan_s, setup.seconds());
  if (done.layout) print_ranks(*done.layout, done.counters);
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
  declare(options, a->request,
          "The X-engine (default: the fastest on a CPU), or cuda-fx for all stages on a GPU");
  options.add("--model", "NAME", a->model,
              "Under mpirun: time (the default), bcast, p2p, passing, passing-double or frequency");
  options.add("--streaming-ranks", "N", a->streaming_ranks,
              "The ranks that only read, in the model time (default: 1)");
  options.flag("--parallel-output", a->writes_in_parallel,
               "Every rank writes a part of the output");
  options.add("--timeout", "S", a->timeout_s,
              "The longest that a rank waits for another (default: 600)");
  options.add("--out", "OUT.h5", a->out, "Write the visibilities", Need::required);
  options.force(a->force);
  return [a](const Context& context) { return correlate(*a, context); };
}

const bool has_correlate =
    add_command({"correlate", "Correlate VDIF recordings", correlate_command, true});

}  // namespace
}  // namespace fringe::cli
