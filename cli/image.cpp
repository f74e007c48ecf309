#include <fmt/format.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/imaging.hpp"
#include "fringe/error.hpp"
#include "harness/sweep.hpp"
#include "support/memory.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct Arguments {
  ImagingJob job;
  std::string visibilities, w_kernels, a_kernels, kernel_cache, grid, image, threads, max_memory;
  std::string variant = "default";
  std::string fft = "pruned";
  std::vector<std::string> assignments;
};

ImagingJob job_of(const Arguments& arguments, const Registry& registry, const Topology& topology) {
  if (!arguments.a_kernels.empty() && arguments.w_kernels.empty()) {
    throw InputError("--akern needs --wkern too");
  }
  ImagingJob job = arguments.job;
  if (!(job.problem.min_baseline_km >= 0 &&
        job.problem.min_baseline_km < job.problem.max_baseline_km)) {
    throw InputError("--min-bl must be at least 0, and below --max-bl");
  }
  job.visibilities = arguments.visibilities;
  job.w_kernels = arguments.w_kernels;
  job.a_kernels = arguments.a_kernels;
  job.grid = arguments.grid;
  job.image = arguments.image;
  job.dense_fft =
      to_text(Parameter::choice("--fft", {"pruned", "dense"}, "").accept(arguments.fft)) == "dense";
  const bool caches = !arguments.kernel_cache.empty() && !arguments.a_kernels.empty();
  job.variant = &registry.variant(
      "gridding", caches && arguments.variant == "default" ? "aw-cache" : arguments.variant);
  Axes assignments{{"threads", {arguments.threads.empty() ? "all" : arguments.threads}, "-N"}};
  if (caches) assignments.push_back({"cache", {arguments.kernel_cache}, "--kern-cache"});
  for (const std::string& text : arguments.assignments)
    assignments.push_back(parse_assignment(text));
  job.settings = variant_settings(*job.variant, assignments, topology);
  // Unasked, two jobs on one node would pin themselves to the same cores.
  job.pin_threads = std::ranges::any_of(assignments, [](const Axis& axis) {
    return axis.name == "placement" || axis.name == "memory";
  });
  return job;
}

int image(const Arguments& arguments, const Context& context) {
  const Stopwatch watch;
  if (!arguments.max_memory.empty()) limit_memory(parse_bytes(arguments.max_memory));
  const Topology topology = Topology::of_host();
  const ImagingJob job = job_of(arguments, context.registry, topology);
  const ImagingResult result = run_imaging(job, topology);

  fmt::print("{0} visibilities on a {1} x {1} grid, {2} tiles occupied\n{3} by {4}: {5}\n\n",
             result.visibilities, gridding::grid_side(job.problem.theta, job.problem.lambda),
             result.occupied_tiles,
             job.w_kernels.empty() ? "Simple imaging"
                                   : (job.a_kernels.empty() ? "W-projection" : "Aw-projection"),
             job.variant->name, with_prefix(result.executed_flops / result.gridding_s, "flop/s"));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [phase, seconds] : result.phase_seconds)
    rows.push_back({phase, fmt::format("{:.3f} s", seconds)});
  rows.push_back({"total", fmt::format("{:.3f} s", watch.seconds())});
  rows.push_back({"peak memory", with_prefix(peak_resident_bytes(), "B")});
  for (const Counter& counter : result.counters) {
    if (counter.value)
      rows.push_back({counter.name, fmt::format("{:.9g} {}", *counter.value, counter.unit)});
  }
  fmt::print("{}", format_table(rows, "lr"));
  return 0;
}

}  // namespace

Action image_command(Options& options) {
  const auto a = std::make_shared<Arguments>();
  gridding::ProblemOptions& problem = a->job.problem;
  options.add("input", "VIS.h5", a->visibilities, "The visibilities", Need::required);
  options.add("--theta", "T", problem.theta, "Field of view, in radians", Need::required);
  options.add("--lambda", "L", problem.lambda, "Width of the grid, in wavelengths", Need::required);
  options.add("--wkern", "FILE", a->w_kernels, "W-kernels; without them, simple imaging");
  options.add("--akern", "FILE", a->a_kernels, "A-kernels, for Aw-projection");
  options.add("--kern-cache", "N", a->kernel_cache,
              "Keep so many combined kernels, with the variant aw-cache");
  options.add("--grid", "OUT", a->grid, "Write the grid: N x N complex doubles, as a sparse file");
  options.add("--image", "OUT", a->image, "Write the image: N x N doubles");
  options.flag("--psf", problem.psf, "Make the point spread function");
  options.flag("--quick", a->job.quick, "Use only the first time and channel of each baseline");
  options.flag("--clip", problem.clip,
               "Drop footprints that leave the grid, instead of refusing them");
  options.add("--min-bl", "KM", problem.min_baseline_km, "Leave out shorter baselines");
  options.add("--max-bl", "KM", problem.max_baseline_km,
              "Leave out baselines of this length or more");
  options.add("-N", "THREADS", a->threads, "Threads, and processes that read (default: all)");
  options.add("--variant", "NAME", a->variant, "The gridder (default: the fastest)");
  options.add("--set", "NAME=VALUE", a->assignments, "A common parameter, or one of the variant");
  options.add("--fft", "pruned|dense", a->fft, "The transform (default: pruned)");
  options.add("--max-memory", "SIZE", a->max_memory, "Refuse a job that needs more, such as 4G");
  return [a](const Context& context) { return image(*a, context); };
}

}  // namespace fringe::cli
