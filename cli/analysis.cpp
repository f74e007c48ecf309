#include "cli/analysis.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "fringe/error.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using Texts = PythonOptions::Texts;

std::string python_with(Texts packages) {
  packages.emplace_back("webencodings");  // Every command reads text.
  return find_python("this command", packages).name;
}

}  // namespace

Texts PythonOptions::texts_of(std::optional<double> number) {
  return number ? Texts{fmt::to_string(*number)} : Texts{};
}

void PythonOptions::flag(const std::string& name, const std::string& help) {
  const auto is_set = std::make_shared<bool>();
  options_.flag(name, *is_set, help);
  values_.emplace_back(name, [is_set] { return *is_set ? Texts{"true"} : Texts{}; });
}

void PythonOptions::add_size(const std::string& name, const std::string& preset,
                             const std::string& help) {
  const auto size = std::make_shared<std::string>(preset);
  options_.add(name, "SIZE", *size, help);
  values_.emplace_back(name, [size] { return texts_of(parse_bytes(*size)); });
}

Action PythonOptions::hand_over(const std::string& module, const Texts& packages) const {
  return [module, packages, values = values_](const Context& context) -> int {
    // The first entry of the path would be the user's folder, whose modules must not be imported.
    const char* const script =
        "import sys; sys.path[0] = sys.argv[1]; from analysis.command import main; "
        "sys.exit(main(*sys.argv[2:]))";
    const fs::path share = shipped("analysis").parent_path();
    Texts words{python_with(packages), "-B", "-Xutf8", "-c", script, share.string(), module};
    for (const auto& [name, texts] : values) {
      for (const std::string& text : texts()) words.push_back(fmt::format("{}={}", name, text));
    }
    for (const fs::path& plugin : context.plugins) words.push_back("--plugin=" + plugin.string());
    setenv("FRINGEBENCH_PROGRAM", fs::read_symlink("/proc/self/exe").c_str(), 1);
    execvp(words[0].c_str(), argv_of(words).data());
    throw InputError("cannot start " + words[0]);
  };
}

}  // namespace fringe::cli
