#include <fmt/format.h>

#include <cmath>

#include "cli/job.hpp"
#include "cli/phase_centre.hpp"
#include "cli/prediction.hpp"
#include "formats/sky_file.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "harness/sweep.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

constexpr double degree_rad = std::numbers::pi / 180;

struct PredictArguments {
  std::string visibilities, sky, jones, out;
  std::string feeds = "linear";
  double integration_s = 0;
  double channel_width_hz = 0;
  PhaseCentre centre;
  VariantChoice choice;
};

void check(const PredictArguments& arguments) {
  if (arguments.feeds != "linear" && arguments.feeds != "circular")
    throw InputError("--feeds: " + unknown_name("feeds", arguments.feeds, {"linear", "circular"}));
  for (const auto& [flag, value] : {std::pair("--integration", arguments.integration_s),
                                    std::pair("--channel-width", arguments.channel_width_hz)}) {
    if (!std::isfinite(value) || value < 0)
      throw InputError(fmt::format("{} is {}; give a positive number, or 0 for none", flag, value));
  }
}

int predict(const PredictArguments& arguments, const Context& context) {
  const Stopwatch watch;
  check(arguments);
  const Topology topology = Topology::of_host();
  Job job;
  job.visibilities = arguments.visibilities;
  for (const std::string& input : {arguments.sky, arguments.jones})
    job.refuse_overwriting({arguments.out}, input);
  const auto [variant, tuned, given] = arguments.choice.for_kernel("psv", context.registry);
  job.variant = &context.registry.variant("psv", variant);
  const Axes defaults{{"threads", {std::int64_t{topology.hardware_threads()}}}};
  const Axes assignments = joined({defaults, tuned, given});
  job.settings = variant_settings(*job.variant, assignments, topology);
  job.pin_threads = asks_for_pinning(assignments);
  omp_set_num_threads(job.threads());

  Progress progress(3);
  progress.begin("read the sky");
  const VisibilitySource source = open_visibilities(
      arguments.visibilities,
      {.processes = job.threads(), .labels = !arguments.jones.empty(), .values = false});
  Scene scene{.sky = read_sky(arguments.sky),
              .feeds = arguments.feeds == "linear" ? PsvProblem::Feeds::linear
                                                   : PsvProblem::Feeds::circular,
              .integration_s = arguments.integration_s,
              .channel_width_hz = arguments.channel_width_hz};
  const auto [ra_deg, dec_deg] = arguments.centre.degrees_for(arguments.visibilities);
  scene.centre = {ra_deg * degree_rad, dec_deg * degree_rad};
  if (!arguments.jones.empty()) scene.jones.emplace(arguments.jones, scene.sky.sources.size());
  OutputFile output(arguments.out);
  const OutputFile scratch(arguments.out + ".values");  // Never committed.

  progress.begin("predict");
  const auto pinning = [&](const BlockVisitor& visit) {
    source.read([&](const VisibilityBlock& block) {
      job.pin_if_asked(topology);
      job.pin_threads = false;
      visit(block);
    });
  };
  const std::uint64_t visibilities =
      predict_values(scene, {source.name, pinning}, *job.variant, job.settings, scratch.file());
  if (visibilities == 0)
    throw InputError(arguments.visibilities + ": holds no visibilities to predict");

  progress.begin("copy and write");
  require_disk(output.file().path().parent_path(),
               static_cast<double>(fs::file_size(arguments.visibilities) + scratch.file().size()),
               "the output");
  std::uint64_t offset = 0;
  copy_with_values(
      arguments.visibilities, output, 4 * visibilities,
      [&](std::span<Complex> out) {
        scratch.file().read_at(offset, std::as_writable_bytes(out));
        offset += out.size_bytes();
      },
      4);
  output.commit();
  Progress::erase_line();
  fmt::print("{} visibilities from {} sources by {}, in {:.3f} s; peak memory {}\n", visibilities,
             scene.sky.sources.size(), job.variant->name, watch.seconds(),
             with_prefix(peak_resident_bytes(), "B"));
  return 0;
}

Action predict_command(Options& options) {
  const auto a = std::make_shared<PredictArguments>();
  options.add("input", "VIS.h5", a->visibilities, "The coordinates", Need::required);
  options.add("--sky", "MODEL", a->sky, "A makesourcedb, BBS, WSClean or Tigger sky model",
              Need::required);
  a->centre.declare(options);
  options.add("--feeds", "KIND", a->feeds, "linear (the default) or circular");
  options.add("--integration", "S", a->integration_s, "Smear over so many seconds");
  options.add("--channel-width", "HZ", a->channel_width_hz, "Smear over channels so wide");
  options.add("--jones", "FILE", a->jones, "Jones matrices for each source and station, in HDF5");
  a->choice.declare(options, "The variant (default: the fastest on a CPU)");
  options.add("--out", "OUT.h5", a->out, "Write a copy of VIS.h5 with four polarisations",
              Need::required);
  return [a](const Context& context) { return predict(*a, context); };
}

const bool has_predict = add_command(
    {"predict", "Compute the values of a visibility file from a sky model", predict_command});

}  // namespace
}  // namespace fringe::cli
