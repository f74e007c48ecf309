#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "jobs/predict.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct PredictArguments : jobs::PredictJob {
  VariantRequest request;
};

int predict(const PredictArguments& arguments, const Context& context) {
  JobSetup setup;
  const auto [variant, tuned, given] = arguments.request.for_kernel("psv", context.registry);
  const jobs::Choice predictor =
      setup.choose(context.registry.variant("psv", variant), joined({tuned, given}));
  const jobs::Predicted done = jobs::predict(arguments, predictor, setup);
  Progress::erase_line();
  fmt::print("{} visibilities from {} sources by {}, in {:.3f} s; peak memory {}\n",
             done.visibilities, done.sources, predictor.variant->name, setup.seconds(),
             with_prefix(peak_resident_bytes(), "B"));
  return 0;
}

Action predict_command(Options& options) {
  const auto a = std::make_shared<PredictArguments>();
  options.add("input", "VIS.h5", a->visibilities, "The coordinates", Need::required);
  options.add("--sky", "MODEL", a->sky, "A makesourcedb, BBS, WSClean or Tigger sky model",
              Need::required);
  declare_centre(options, a->centre);
  options.add("--feeds", "KIND", a->feeds, "linear (the default) or circular");
  options.add("--integration", "S", a->integration_s, "Smear over so many seconds");
  options.add("--channel-width", "HZ", a->channel_width_hz, "Smear over channels so wide");
  options.add("--jones", "FILE", a->jones, "Jones matrices for each source and station, in HDF5");
  declare(options, a->request, "The variant (default: the fastest on a CPU)");
  options.add("--out", "OUT.h5", a->out, "Write a copy of VIS.h5 with four polarisations",
              Need::required);
  options.force(a->force);
  return [a](const Context& context) { return predict(*a, context); };
}

const bool has_predict = add_command(
    {"predict", "Compute the values of a visibility file from a sky model", predict_command});

}  // namespace
}  // namespace fringe::cli
