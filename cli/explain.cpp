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
  python.flag("--brief", "Print only each record's limiter");
  python.flag("--json", "Print everything as JSON");
  return python.hand_over("analysis.explain.command", {"tabulate"});
}

const bool has_explain =
    add_command({"explain", "Name what limits each record, with the evidence", explain_command});

}  // namespace
}  // namespace fringe::cli
