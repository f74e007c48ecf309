#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action explain_command(Options& options) {
  PythonOptions python(options);
  python.add<PythonOptions::Texts>("results", "DIR", "Folders that `run` or `sweep` wrote",
                                   Need::required);
  python.add<PythonOptions::Texts>(
      "--assume", "NAME=VALUE",
      "Change an assumption of the SDP parametric model or the telescope; may be repeated");
  python.add("--items", "N",
             "Predict the time for so many items (default: the snapshot, or ten times the most)");
  python.add("--against", "DIR",
             "Say which parts of the budget set each record apart from its nearest in this folder");
  python.flag("--brief", "Print only each record's limiter and first advice");
  python.flag("--json", "Print everything as JSON");
  return python.hand_over("analysis.explain.command", {"tabulate"});
}

const bool has_explain = add_command(
    {"explain", "Say where each record's time goes, and what to change", explain_command});

}  // namespace
}  // namespace fringe::cli
