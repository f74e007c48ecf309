#include "cli/analysis.hpp"
#include "cli/command.hpp"

namespace fringe::cli {
namespace {

Action report_command(Options& options) {
  struct Arguments {
    std::vector<std::string> folders;
    std::string out;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("results", "DIR", arguments->folders, "Folders that `run` or `sweep` wrote",
              Need::required);
  options.add("--out", "DIR", arguments->out, "The folder for index.html, study.md and the plots",
              Need::required);
  return [arguments](const Context&) -> int {
    std::vector<std::string> words = arguments->folders;
    words.insert(words.begin(), arguments->out);
    hand_over("report", words, Plots::yes);
  };
}

const bool has_report = add_command(
    {"report", "Make a page of plots and rankings from result folders", report_command});

}  // namespace
}  // namespace fringe::cli
