#include "jobs/image.hpp"
#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "formats/image_file.hpp"
#include "fringe/error.hpp"

namespace fringe::cli {
namespace {

struct ImageArguments {
  GridOptions job;
  std::string grid, image, batch, centre;
  std::string fft = "pruned";
  bool quick = false;
  bool force = false;
  double timeout_s = 600;
};

jobs::ImageJob job_of(const ImageArguments& arguments, const Registry& registry) {
  jobs::ImageJob job{arguments.job.inputs(), arguments.grid, arguments.image};
  if (!arguments.batch.empty()) {
    job.batch = std::get<std::int64_t>(
        Parameter::integer("--batch", 1, 1, 4'000'000'000, "").accept(arguments.batch));
  }
  job.force = arguments.force;
  job.quick = arguments.quick;
  job.dense_fft =
      to_text(Parameter::choice("--fft", {"pruned", "dense", "cuda"}, "").accept(arguments.fft)) !=
      "pruned";
  if (arguments.fft == "cuda") job.dense_variant = &registry.variant("fft", "cuda-cufft");
  if (image_format_of(job.image) == ImageFormat::fits)
    job.centre_deg = jobs::phase_centre_deg(arguments.centre, job.visibilities);
  return job;
}

int image(const ImageArguments& arguments, const Context& context) {
  const uv::ProblemOptions& selection = arguments.job.problem;
  if (!(selection.min_baseline_km >= 0 && selection.min_baseline_km < selection.max_baseline_km))
    throw InputError("--min-bl must be at least 0, and below --max-bl");
  if (!(arguments.timeout_s > 0))
    throw InputError("--timeout must be a positive number of seconds");
  ranks::set_timeout(arguments.timeout_s);
  JobSetup setup;
  const jobs::Choice gridder = arguments.job.choose("gridding", context.registry, setup);
  const jobs::ImageJob job = job_of(arguments, context.registry);
  const int ranks = ranks::count();
  const std::optional<jobs::ImageAccount> account = make_image(job, gridder, setup);
  if (!account) return 0;

  std::string heading = fmt::format("{0} visibilities on a {1} x {1} grid, {2} tiles occupied",
                                    account->visibilities, job.side(), account->tiles);
  if (account->batches > 1) heading += fmt::format(", in {} batches", account->batches);
  if (ranks > 1) heading += fmt::format(", on {} ranks x {} threads", ranks, gridder.threads());
  setup.print(heading, job, gridder, *account);
  return 0;
}

Action image_command(Options& options) {
  const auto a = std::make_shared<ImageArguments>();
  a->job.declare(options);
  options.add("--grid", "OUT", a->grid, "Write the grid: N x N complex doubles, as a sparse file");
  options.add("--image", "OUT", a->image,
              "Write the image: OUT.fits, a preview OUT.png, or else N x N doubles");
  declare_centre(options, a->centre);
  options.flag("--psf", a->job.problem.psf, "Make the point spread function");
  options.flag("--quick", a->quick, "Use only the first time and channel of each baseline");
  options.add("--min-bl", "KM", a->job.problem.min_baseline_km, "Leave out shorter baselines");
  options.add("--max-bl", "KM", a->job.problem.max_baseline_km,
              "Leave out baselines of this length or more");
  options.add("--fft", "pruned|dense|cuda", a->fft, "The transform (default: pruned)");
  options.add("--batch", "N", a->batch,
              "Hold only so many visibilities at a time (default: all, if they fit in memory)");
  options.add("--timeout", "SECONDS", a->timeout_s,
              "Under mpirun, fail if a rank keeps another waiting longer (default: 600)");
  options.force(a->force);
  return [a](const Context& context) { return image(*a, context); };
}

const bool has_image = add_command(
    {"image", "Grid a visibility file, and transform the grid to an image", image_command, true});

}  // namespace
}  // namespace fringe::cli
