#include "cli/analysis.hpp"
#include "cli/command.hpp"
#include "fringe/error.hpp"

namespace fringe::cli {
namespace {

Action compare_command(Options& options) {
  struct Arguments {
    std::string base;
    std::string changed;
    std::string thresholds;
    std::string markdown;
    std::string junit;
    bool any_machine = false;
    bool counts = false;
    bool update = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("base", "DIR", arguments->base,
              "A result folder, or a folder of them, from before the change", Need::required);
  options.add("new", "DIR", arguments->changed, "The same from after the change", Need::required);
  options.add("--thresholds", "FILE", arguments->thresholds,
              "A TOML file of thresholds and accepted changes");
  options.add("--markdown", "FILE", arguments->markdown, "Write a summary for a pull request");
  options.add("--junit", "FILE", arguments->junit, "Write the verdicts as JUnit XML");
  options.flag("--any-machine", arguments->any_machine,
               "Judge the ratios even if the two sides come from different machines");
  options.flag("--counts", arguments->counts,
               "Judge simulated instructions and misses, not times; BASE may be a .json baseline");
  options.flag("--update", arguments->update,
               "With --counts: write the counts of NEW to the baseline BASE, and do not judge");
  return [arguments](const Context&) -> int {
    if (arguments->update && !arguments->counts) throw InputError("--update needs --counts");
    hand_over("analysis.compare",
              {arguments->base, arguments->changed, arguments->thresholds, arguments->markdown,
               arguments->junit, arguments->any_machine ? "any" : "same",
               arguments->counts ? "counts" : "times", arguments->update ? "update" : "judge"},
              Plots::no);
  };
}

const bool has_compare = add_command(
    {"compare", "Compare two result folders, and fail on a regression", compare_command});

}  // namespace
}  // namespace fringe::cli
