#include "cli/analysis.hpp"
#include "cli/command.hpp"
#include "fringe/error.hpp"

namespace fringe::cli {
namespace {

Action explain_command(Options& options) {
  struct Arguments {
    std::vector<std::string> folders;
    std::vector<std::string> assumptions;
    std::string items;
    bool json = false;
    bool brief = false;
  };
  const auto a = std::make_shared<Arguments>();
  options.add("results", "DIR", a->folders, "Folders that `run` or `sweep` wrote", Need::required);
  options.add("--assume", "NAME=VALUE", a->assumptions,
              "Change an assumption of the SDP parametric model or the telescope; may be repeated");
  options.add("--items", "N", a->items,
              "Predict the time for so many items (default: the snapshot, or ten times the most)");
  options.flag("--brief", a->brief, "Print only each record's limiter");
  options.flag("--json", a->json, "Print everything as JSON");
  return [a](const Context&) -> int {
    if (a->json && a->brief) throw InputError("--json and --brief exclude each other; give one");
    std::vector<std::string> words{a->json ? "json" : (a->brief ? "brief" : "text"), a->items,
                                   std::to_string(a->assumptions.size())};
    words.insert(words.end(), a->assumptions.begin(), a->assumptions.end());
    words.insert(words.end(), a->folders.begin(), a->folders.end());
    hand_over("analysis.explain", words, Plots::no);
  };
}

const bool has_explain =
    add_command({"explain", "Name what limits each record, with the evidence", explain_command});

}  // namespace
}  // namespace fringe::cli
