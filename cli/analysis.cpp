#include "cli/analysis.hpp"

#include <unistd.h>

#include <cstdlib>

#include "fringe/error.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

bool has_libraries(const std::string& python, Plots plots) {
  std::vector<std::string> words{
      python, "-c",
      "import sys, importlib.util as u; sys.exit(sys.version_info < (3, 11) or "
      "not all(map(u.find_spec, sys.argv[1:])))"};
  if (plots == Plots::yes) words.insert(words.end(), {"matplotlib", "jinja2"});
  return run_program(words, {}, false).failure.empty();
}

std::string find_python(const std::string& module, Plots plots) {
  const char* chosen = std::getenv("FRINGEBENCH_PYTHON");
  // The python3 on the path is often an environment that cannot see the system's packages.
  const auto candidates = chosen != nullptr
                              ? std::vector<std::string>{chosen}
                              : std::vector<std::string>{"python3", "/usr/bin/python3"};
  for (const std::string& python : candidates) {
    if (has_libraries(python, plots)) return python;
  }
  throw InputError("`" + module.substr(module.find('.') + 1) + "` needs Python 3.11 or later" +
                   (plots == Plots::yes ? " with matplotlib and Jinja2" : "") + " (tried " +
                   join(candidates) +
                   "); install them, or name such a Python in FRINGEBENCH_PYTHON");
}

}  // namespace

void hand_over(const std::string& module, const std::vector<std::string>& arguments, Plots plots) {
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path share = shipped("analysis").parent_path();
  // The first entry of the path would be the user's folder, whose modules must not be imported.
  const std::string script = "import sys; sys.path[0] = sys.argv[1]; from " + module +
                             " import main; sys.exit(main(sys.argv[2:]))";
  std::vector<std::string> words{find_python(module, plots), "-B", "-c", script, share.string()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  setenv("FRINGEBENCH_PROGRAM", program.c_str(), 1);
  execvp(words[0].c_str(), argv_of(words).data());
  throw InputError("cannot start " + words[0]);
}

}  // namespace fringe::cli
