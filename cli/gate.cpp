#include "cli/analysis.hpp"

namespace fringe::cli {
namespace {

Action gate_command(Options& options) {
  PythonOptions python(options);
  python.add(
      "base", "BASE",
      "A program, a plug-in (.so or .py) or a git revision; with --counts also a .json baseline",
      Need::required);
  python.add("new", "NEW", "The same, after the change", Need::required);
  python.add("--sweep", "PATH", "A sweep file, or a folder of them", Need::required);
  python.add("--out", "DIR", "A new folder for the rounds, compare.md and junit.xml",
             Need::required);
  python.add("--build", "COMMAND", "Builds a revision, run by sh in a fresh clone");
  python.add("--artifact", "PATH",
             "The program or plug-in of a revision, from the top of its clone");
  python.add("--repository", "DIR", "Where the revisions are (default: the current folder)");
  python.add("--clones", "DIR", "Keep the revisions' clones and builds here, for the next time");
  python.add<std::optional<int>>(
      "--rounds", "N",
      "Exactly so many runs of each side, from 3 to 999 (default: until it can decide)");
  python.add<std::optional<double>>(
      "--time-limit", "SECONDS", "Start no round after so long a time of measuring (default: 600)");
  python.flag("--counts", "Simulate instructions and misses once, in place of timing");
  python.flag("--update", "With --counts: write the counts of NEW to the baseline BASE");
  python.add("--thresholds", "FILE", "A TOML file of thresholds and accepted changes");
  python.add("--ceilings", "FILE",
             "A machine.json of this machine, to save measuring the ceilings");
  python.add<PythonOptions::Texts>("options", "OPTION", "After --, options for every sweep");
  return python.hand_over("analysis.gate.command", {"scipy", "tabulate"});
}

const bool has_gate =
    add_command({"gate", "Measure two versions in turns, and fail on a regression", gate_command});

}  // namespace
}  // namespace fringe::cli
