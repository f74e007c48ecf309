#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action table_command(Options& options) {
  PythonOptions python(options);
  python.add<PythonOptions::Texts>("results", "DIR", "Result folders, or studies", Need::required);
  python.flag("--counters", "Add a column for each counter");
  python.flag("--json", "Print the rows and each column's unit as JSON, in place of CSV");
  return python.hand_over("analysis.table", {"tabulate"});
}

const bool has_table =
    add_command({"table", "Print a short table with a row for each record", table_command});

}  // namespace
}  // namespace fringe::cli
