#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "jobs/sky/predict.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct PredictArguments : jobs::PredictJob {
  std::string input;
  SelectionOptions selection;
  VariantRequest request;
};

int predict(const PredictArguments& arguments, const Context& context) {
  jobs::PredictJob job = static_cast<const jobs::PredictJob&>(arguments);
  job.observation.path = arguments.input;
  job.observation.selection = arguments.selection.request();
  const std::string kernel = job.model.empty() ? "psv" : "wide-field";
  const auto [name, tuned, given] = arguments.request.for_kernel(kernel, context.registry);
  const VariantInfo& variant = context.registry.variant(kernel, name);
  const Axes precision = default_precision(variant, accepted_epsilon(job.epsilon));
  JobSetup setup;
  const jobs::Choice predictor =
      setup.choose(variant, joined({job.model.empty() ? Axes() : precision, tuned, given}));
  const jobs::Predicted done = jobs::predict(job, predictor, setup);
  Progress::erase_line();
  fmt::print("{} visibilities from {} by {}, in {:.3f} s; polarisations {}; peak memory {}\n",
             done.visibilities, done.origin, variant.name, setup.seconds(),
             join(done.polarisations, " "), with_prefix(peak_resident_bytes(), "B"));
  return 0;
}

Action predict_command(Options& options) {
  const auto a = std::make_shared<PredictArguments>();
  options.add("input", "VIS.h5|OBS.ms", a->input, "The coordinates", Need::required);
  options.add("--sky", "MODEL", a->sky, "A makesourcedb, BBS, WSClean or Tigger sky model");
  options.add("--model", "SKY.fits", a->model, "Or an image of the sky, in Jy per pixel");
  options.add("--epsilon", "E", a->epsilon,
              "The relative error allowed with --model (default: 1e-4)");
  declare_centre(options, a->observation.centre);
  a->selection.declare(options);
  options.add("--feeds", "KIND", a->feeds,
              "linear (the default) or circular, for a file without labels");
  options.flag("--smear", a->smears,
               "Smear over the input's own integration times and channel widths");
  options.add("--integration", "S", a->integration_s, "Smear over so many seconds");
  options.add("--channel-width", "HZ", a->channel_width_hz, "Smear over channels so wide");
  options.add("--jones", "FILE", a->jones, "Jones matrices for each source and station, in HDF5");
  declare(options, a->request, "The variant (default: the fastest on a CPU)");
  options.add("--out", "OUT.h5", a->out, "Write a copy of the input with the new values",
              Need::required);
  options.force(a->force);
  return [a](const Context& context) { return predict(*a, context); };
}

const bool has_predict = add_command(
    {"predict", "Compute the values of a visibility file from a sky model", predict_command});

}  // namespace
}  // namespace fringe::cli
