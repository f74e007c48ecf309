#include "cli/measuring.hpp"
#include "harness/sweep_file.hpp"

namespace fringe::cli {
namespace {

Action sweep_command(Options& options) {
  struct Arguments {
    std::string file;
    Measuring measuring;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("file", "FILE.toml", arguments->file, "The sweep", Need::required);
  arguments->measuring.declare(options);
  return [arguments](const Context& context) {
    return arguments->measuring.perform(read_sweep(arguments->file), context);
  };
}

const bool has_sweep =
    add_command({"sweep", "Check and measure the points of a sweep file", sweep_command});

}  // namespace
}  // namespace fringe::cli
