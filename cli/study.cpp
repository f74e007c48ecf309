#include "cli/analysis.hpp"
#include "cli/command.hpp"
#include "support/installation.hpp"

namespace fringe::cli {
namespace {

struct StudyArguments {
  std::string out, sweeps, layout;
  std::optional<int> stations;
  std::vector<std::string> skipped, options;
  bool is_full = false;
};

int study(StudyArguments a, const Context& context) {
  if (a.sweeps.empty()) a.sweeps = shipped(a.is_full ? "params" : "params/study");
  if (!a.is_full && a.layout.empty() && !a.stations) a.stations = 128;
  std::vector<std::string> words{fs::absolute(a.sweeps), "--out=" + a.out};
  if (a.stations) words.push_back("--stations=" + std::to_string(*a.stations));
  if (!a.layout.empty()) words.push_back("--layout=" + a.layout);
  for (const std::string& pattern : a.skipped) words.push_back("--skip=" + pattern);
  for (const fs::path& plugin : context.plugins) words.push_back("--plugin=" + plugin.string());
  words.emplace_back("--");
  words.insert(words.end(), a.options.begin(), a.options.end());
  hand_over("tools.study", words, Plots::yes);
}

Action study_command(Options& options) {
  const auto a = std::make_shared<StudyArguments>();
  options.add("--out", "DIR", a->out, "The study's folder; an unfinished one is completed",
              Need::required);
  options.flag("--full", a->is_full, "Run every shipped sweep at full size, not the small ones");
  options.add("--sweeps", "DIR", a->sweeps, "Run the sweep files in this folder instead");
  options.add("--stations", "N", a->stations, "Of the snapshot (default: 128, or all with --full)");
  options.add("--layout", "FILE", a->layout, "Station positions of the snapshot");
  options.add("--skip", "PATTERN", a->skipped,
              "Leave out sweeps, such as 'cuda-*'; may be repeated");
  options.add("options", "OPTION", a->options, "After --, options for every sweep");
  return [a](const Context& context) { return study(*a, context); };
}

const bool has_study =
    add_command({"study", "Measure every kernel, and write the report", study_command});

}  // namespace
}  // namespace fringe::cli
