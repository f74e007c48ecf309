#include "harness/records/provenance.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fringe/error.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

std::optional<std::string> ask_git(const fs::path& folder, std::vector<std::string> words) {
  words.insert(words.begin(), {"git", "--no-optional-locks", "-C", folder});
  const ProgramOutput done = run_program(std::move(words));
  return done.failure.empty() ? std::optional(std::string(trim(done.output))) : std::nullopt;
}

// Gives why the checkout round the plug-in does not stand for it.
std::optional<std::string> why_not_from_checkout(const fs::path& plugin) {
  const fs::path folder = plugin.parent_path();
  const auto top = ask_git(folder, {"rev-parse", "--show-toplevel"});
  if (!top) return "it lies in no git checkout";
  if (plugin.extension() == ".py") {
    if (ask_git(folder, {"ls-files", "--error-unmatch", "--", plugin.filename()}))
      return std::nullopt;
    return "git does not track it";
  }
  // Only these are known to be its own sources.
  const std::string symbols = run_program({"readelf", "--syms", "--wide", plugin}).output;
  const std::string tracked = ask_git(*top, {"ls-files", "-z"}).value_or("");
  bool has_source = false;
  for (const std::string& name : split(tracked, '\0')) {
    if (name.empty()) continue;
    const fs::path file = fs::path(*top) / name;
    const bool is_source =
        symbols.find(fmt::format(" ABS {}\n", file.filename().string())) != std::string::npos;
    const bool is_header =
        std::ranges::count(std::array{".h", ".hh", ".hpp", ".cuh"}, file.extension().string()) > 0;
    has_source = has_source || is_source;
    std::error_code absent;
    if ((is_source || is_header) && fs::last_write_time(file, absent) > fs::last_write_time(plugin))
      return fmt::format("{} is newer than it", name);
  }
  return has_source ? std::nullopt : std::optional("its symbols name no source that git tracks");
}

// The last text in one of the file's sections that begins with one of `starts`.
std::optional<std::string> text_in_section(const fs::path& file, const char* section,
                                           std::initializer_list<const char*> starts) {
  std::optional<std::string> found;
  for (const std::string& line :
       split(run_program({"readelf", "--string-dump", section, file}).output, '\n')) {
    const std::string_view text = trim(std::string_view(line).substr(line.find(']') + 1));
    if (std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); }))
      found = text;
  }
  return found;
}

void find_build(const fs::path& plugin, Provenance& made) {
  made.compiler = text_in_section(plugin, ".comment",
                                  {"GCC: ", "clang ", "Debian clang ", "Ubuntu clang ", "Intel"});
  auto command = text_in_section(plugin, ".GCC.command.line", {""});
  if (command.value_or("").find(" -") == std::string::npos)
    command = text_in_section(plugin, ".debug_str", {"GNU C++"});
  if (const std::size_t first = command.value_or("").find(" -");
      command && first != std::string::npos)
    made.flags = command->substr(first + 1);
}

// `folder` may lie in a checkout that knows the commit.
Provenance with_labels(Provenance made, const Labels& labels, const fs::path& folder,
                       const std::string& why_no_commit) {
  made.labels = labels;
  for (const auto& [name, field] :
       {std::pair("commit", &made.commit), {"compiler", &made.compiler}, {"flags", &made.flags}}) {
    if (auto stated = made.labels.extract(name)) *field = stated.mapped();
  }
  if (labels.contains("commit")) made.has_changes = false;
  for (const fs::path& place : {folder, fs::path(".")}) {
    if (!made.commit || made.ancestors) break;
    if (const auto count = parse_number(
            ask_git(place, {"rev-list", "--count", "--end-of-options", *made.commit, "--"})
                .value_or("")))
      made.ancestors = static_cast<std::int64_t>(*count);
  }
  std::vector<std::string> reasons;
  if (!made.commit) reasons.push_back(why_no_commit + "; give --label commit=NAME");
  if (!made.flags)
    reasons.emplace_back(
        "it holds no flags; compile it with -frecord-gcc-switches, or give --label flags=TEXT");
  if (!reasons.empty()) made.reason = join(reasons, ". ");
  return made;
}

}  // namespace

Labels parse_labels(const std::vector<std::string>& assignments) {
  Labels labels;
  for (const std::string& text : assignments) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
      throw InputError(fmt::format("--label {}: give NAME=VALUE, such as commit=3f2a9c1", text));
    if (!labels.emplace(text.substr(0, equals), text.substr(equals + 1)).second)
      throw InputError(fmt::format("--label {}: that name is given twice; keep one", text));
  }
  return labels;
}

Provenance provenance_of_program(const Build& build, const Labels& labels) {
  const Provenance found{.checksum = build.checksum,
                         .commit = build.commit.value,
                         .has_changes = !build.diff.empty(),
                         .compiler = build.compiler,
                         .flags = build.flags};
  return with_labels(found, labels, fs::read_symlink("/proc/self/exe").parent_path(),
                     build.commit.reason);
}

Provenance provenance_of_plugin(const fs::path& plugin, const Labels& labels) {
  const fs::path file = fs::canonical(plugin), folder = file.parent_path();
  Provenance made{.plugin = plugin.filename(), .checksum = checksum_of_file(file)};
  const std::optional<std::string> fault = why_not_from_checkout(file);
  if (!fault) {
    made.commit = ask_git(folder, {"rev-parse", "--verify", "HEAD"});
    made.has_changes =
        !ask_git(folder, {"status", "--porcelain", "--untracked-files=no"}).value_or("").empty();
  }
  if (file.extension() == ".py") {
    made.compiler = "Python";
    made.flags = "";
  } else {
    find_build(file, made);
  }
  return with_labels(made, labels, folder, fault.value_or("its checkout has no commit"));
}

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace fringe
