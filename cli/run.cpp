#include "cli/measuring.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

Action run_command(Options& options) {
  struct Arguments {
    std::string kernel;
    std::vector<std::string> variants;
    std::vector<std::string> assignments;
    Measuring measuring;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("kernel", "NAME", arguments->kernel, "A kernel that `list` shows", Need::required);
  options.add("--variant", "A,B|all", arguments->variants,
              "The variants to measure (default: the kernel's default)");
  options.add("--set", "NAME=V1,V2", arguments->assignments,
              "The values of a parameter; every combination is measured");
  arguments->measuring.declare(options);
  return [arguments](const Context& context) {
    Sweep sweep{.kernel = arguments->kernel};
    if (!arguments->variants.empty()) sweep.variants = split(join(arguments->variants, ","), ',');
    for (const std::string& text : arguments->assignments)
      sweep.dimensions.push_back({parse_assignment(text)});
    return arguments->measuring.perform(sweep, context);
  };
}

const bool has_run = add_command({"run", "Check and measure variants of a kernel", run_command});

}  // namespace
}  // namespace fringe::cli
