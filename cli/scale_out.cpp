#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action scale_out_command(Options& options) {
  PythonOptions python(options);
  python.add("folder", "DIR", "The results of params/correlator-models.toml", Need::required);
  python.add_size("--memory", "6GB", "The memory of a rank (default: 6 GB)");
  python.add<std::optional<double>>("--link", "B/S",
                                    "The rate between two nodes (default: as measured)");
  python.add<std::optional<double>>("--latency", "S",
                                    "The latency between two nodes (default: as measured)");
  python.flag("--json", "Print every model's prediction as JSON");
  return python.hand_over("analysis.scale_out", {"tabulate"});
}

const bool has_scale_out = add_command(
    {"scale-out", "Predict the best way to share a correlator on a cluster", scale_out_command});

}  // namespace
}  // namespace fringe::cli
