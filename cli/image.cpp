#include "cli/imaging.hpp"
#include "cli/phase_centre.hpp"
#include "formats/image_file.hpp"
#include "fringe/error.hpp"
#include "support/ranks.hpp"

namespace fringe::cli {
namespace {

struct ImageArguments {
  JobOptions job;
  PhaseCentre centre;
  gridding::ProblemOptions selection;
  std::string grid, image, batch;
  std::string fft = "pruned";
  bool quick = false;
  double timeout_s = 600;
};

ImagingOptions options_of(const ImageArguments& arguments, const Registry& registry) {
  ImagingOptions options{arguments.grid, arguments.image};
  if (!arguments.batch.empty()) {
    options.batch = std::get<std::int64_t>(
        Parameter::integer("--batch", 1, 1, 4'000'000'000, "").accept(arguments.batch));
  }
  options.quick = arguments.quick;
  options.dense_fft =
      to_text(Parameter::choice("--fft", {"pruned", "dense", "cuda"}, "").accept(arguments.fft)) !=
      "pruned";
  if (arguments.fft == "cuda") options.dense_variant = &registry.variant("fft", "cuda-cufft");
  return options;
}

int image(const ImageArguments& arguments, const Context& context) {
  const gridding::ProblemOptions& selection = arguments.selection;
  if (!(selection.min_baseline_km >= 0 && selection.min_baseline_km < selection.max_baseline_km))
    throw InputError("--min-bl must be at least 0, and below --max-bl");
  if (!(arguments.timeout_s > 0))
    throw InputError("--timeout must be a positive number of seconds");
  ranks::set_patience(arguments.timeout_s);
  const Topology topology = Topology::of_host();
  Job job = arguments.job.job_for("gridding", context.registry, topology);
  job.problem.min_baseline_km = selection.min_baseline_km;
  job.problem.max_baseline_km = selection.max_baseline_km;
  job.problem.psf = selection.psf;
  ImagingOptions options = options_of(arguments, context.registry);
  if (image_format_of(options.image) == ImageFormat::fits)
    options.centre_deg = arguments.centre.degrees_for(job.visibilities);
  run_imaging(job, options, topology);
  return 0;
}

Action image_command(Options& options) {
  const auto a = std::make_shared<ImageArguments>();
  a->job.declare(options);
  options.add("--grid", "OUT", a->grid, "Write the grid: N x N complex doubles, as a sparse file");
  options.add("--image", "OUT", a->image,
              "Write the image: OUT.fits, a preview OUT.png, or else N x N doubles");
  a->centre.declare(options);
  options.flag("--psf", a->selection.psf, "Make the point spread function");
  options.flag("--quick", a->quick, "Use only the first time and channel of each baseline");
  options.add("--min-bl", "KM", a->selection.min_baseline_km, "Leave out shorter baselines");
  options.add("--max-bl", "KM", a->selection.max_baseline_km,
              "Leave out baselines of this length or more");
  options.add("--fft", "pruned|dense|cuda", a->fft, "The transform (default: pruned)");
  options.add("--batch", "N", a->batch,
              "Hold only so many visibilities at a time (default: all, if they fit in memory)");
  options.add("--timeout", "SECONDS", a->timeout_s,
              "Under mpirun, fail if a rank keeps another waiting longer (default: 600)");
  return [a](const Context& context) { return image(*a, context); };
}

const bool has_image = add_command(
    {"image", "Grid a visibility file, and transform the grid to an image", image_command, true});

}  // namespace
}  // namespace fringe::cli
