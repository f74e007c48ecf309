#include "cli/analysis.hpp"
#include "cli/command.hpp"

namespace fringe::cli {
namespace {

Action report_command(Options& options) {
  struct Arguments {
    std::vector<std::string> folders;
    std::vector<std::string> notes;
    std::vector<std::string> assumptions;
    std::string out;
    bool brief = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  options.add("results", "DIR", arguments->folders,
              "Folders that `run` or `sweep` wrote, or folders of them", Need::required);
  options.add("--out", "DIR", arguments->out,
              "The folder for index.html, study.md, the plots and the data", Need::required);
  options.add("--notes", "FILE.md", arguments->notes, "Merge these observations into the report");
  options.add("--assume", "NAME=VALUE", arguments->assumptions,
              "Change an assumption, as for `explain`");
  options.flag("--brief", arguments->brief, "Leave out the ranking of every sweep");
  return [arguments](const Context& context) -> int {
    std::vector<std::string> words;
    for (const std::string& path : arguments->notes) words.push_back("--notes=" + path);
    for (const std::string& text : arguments->assumptions) words.push_back("--assume=" + text);
    for (const auto& path : context.plugins) words.push_back("--plugin=" + path.string());
    if (arguments->brief) words.emplace_back("--brief");
    words.insert(words.end(), {"--", arguments->out});
    words.insert(words.end(), arguments->folders.begin(), arguments->folders.end());
    hand_over("analysis.report", words, Plots::yes);
  };
}

const bool has_report = add_command(
    {"report", "Write a study, with findings and plots, from result folders", report_command});

}  // namespace
}  // namespace fringe::cli
