#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action compare_command(Options& options) {
  PythonOptions python(options);
  python.add("base", "DIR", "A result folder, or a folder of them, from before the change",
             Need::required);
  python.add("new", "DIR", "The same from after the change", Need::required);
  python.add("--thresholds", "FILE", "A TOML file of thresholds and accepted changes");
  python.add("--markdown", "FILE", "Write a summary for a pull request");
  python.add("--junit", "FILE", "Write the verdicts as JUnit XML");
  python.flag("--any-machine",
              "Judge the ratios even if the two sides come from different machines");
  python.flag("--counts",
              "Judge simulated instructions and misses, not times; BASE may be a .json baseline");
  python.flag("--update",
              "With --counts: write the counts of NEW to the baseline BASE, and do not judge");
  python.flag("--force", "Replace an output that is read-only or of another kind");
  return python.hand_over("analysis.compare", {"scipy", "tabulate"});
}

const bool has_compare = add_command(
    {"compare", "Compare two result folders, and fail on a regression", compare_command});

}  // namespace
}  // namespace fringe::cli
