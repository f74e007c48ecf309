#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action history_command(Options& options) {
  PythonOptions python(options);
  python.add<PythonOptions::Texts>(
      "results", "DIR",
      "Result folders, or folders with them at any depth, such as those of `gate`", Need::required);
  python.add("--out", "DIR", "The folder for index.html and history.json", Need::required);
  python.add("--thresholds", "FILE",
             "A TOML file whose time_percent is the least step (default: 5)");
  python.flag("--force", "Replace an output that is read-only or of another kind");
  return python.hand_over("analysis.history.command", {"jinja2", "matplotlib", "scipy"});
}

const bool has_history = add_command(
    {"history", "Draw each point's time over commits, and find its steps", history_command});

}  // namespace
}  // namespace fringe::cli
