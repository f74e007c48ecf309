// Hands over to the Python package in analysis/.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/command.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

std::vector<char*> argv_of(std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  return argv;
}

bool has_libraries(const std::string& python) {
  std::vector<std::string> words{
      python, "-c",
      "import sys, importlib.util as u; sys.exit(sys.version_info < (3, 11) or "
      "not (u.find_spec('matplotlib') and u.find_spec('jinja2')))"};
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, python.c_str(), nullptr, nullptr, argv_of(words).data(), environ) == 0) {
    waitpid(child, &status, 0);
  }
  return status == 0;
}

std::string find_python() {
  const char* chosen = std::getenv("FRINGEBENCH_PYTHON");
  // The python3 on the path is often an environment that cannot see the system's packages.
  const auto candidates = chosen != nullptr
                              ? std::vector<std::string>{chosen}
                              : std::vector<std::string>{"python3", "/usr/bin/python3"};
  for (const std::string& python : candidates) {
    if (has_libraries(python)) return python;
  }
  throw InputError("the report needs Python 3.11 or later with matplotlib and Jinja2 (tried " +
                   join(candidates) +
                   "); install them, or name such a Python in FRINGEBENCH_PYTHON");
}

int hand_over(const std::vector<std::string>& folders, const std::string& out) {
  const fs::path share =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/fringebench";
  if (!fs::is_directory(share / "analysis")) {
    throw InputError((share / "analysis").string() +
                     " is missing; run the program from its build or install folder");
  }
  // The first entry of the path would be the user's folder, whose modules must not be imported.
  const char* const script =
      "import sys; sys.path[0] = sys.argv[1]; from analysis.report import main; "
      "sys.exit(main(sys.argv[2], sys.argv[3:]))";
  std::vector<std::string> words{find_python(), "-B", "-c", script, share.string(), out};
  words.insert(words.end(), folders.begin(), folders.end());
  execvp(words[0].c_str(), argv_of(words).data());
  throw InputError("cannot start " + words[0]);
}

}  // namespace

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
  return [arguments](const Context&) { return hand_over(arguments->folders, arguments->out); };
}

}  // namespace fringe::cli
