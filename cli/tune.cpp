#include <fmt/format.h>

#include "cli/command.hpp"
#include "harness/sweep/tuner.hpp"

namespace fringe::cli {
namespace {

Action tune_command(Options& options) {
  const auto a = std::make_shared<TuneRequest>();
  options.add("kernel", "NAME", a->kernel, "A kernel that `list` shows", Need::required);
  options.add("--data", "DIR", a->data,
              "Tune on the files in this folder, not on generated inputs");
  options.add("--set", "NAME=VALUE", a->assignments, "Describe the inputs, or fix a parameter");
  options.add("--variant", "A,B", a->variants, "The variants to choose from (default: all)");
  options.add("--budget", "SECONDS", a->budget_s, "Finish within this time (default: 60)");
  options.add("--max-error", "E", a->max_error,
              "Also try float and approximate variants, up to this relative error");
  options.flag("--with-preparation", a->counts_preparation,
               "Count the preparation too, as suits a command that makes one pass");
  options.add("--out", "FILE", a->out, "Save the choice here (default: tuned-KERNEL.toml)");
  options.force(a->force);
  return [a](const Context& context) {
    a->plugins = context.plugins;
    fmt::print("{}", tune(*a, context.registry));
    return 0;
  };
}

const bool has_tune =
    add_command({"tune", "Find the fastest variant and settings for your data", tune_command});

}  // namespace
}  // namespace fringe::cli
