#include "support/programs.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {

std::optional<fs::path> find_program(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "", ':')) {
    // An absolute name replaces the folder.
    const fs::path path = fs::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::vector<char*> argv_of(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

ProgramOutput run_program(std::vector<std::string> words, const std::string& input,
                          bool in_c_locale) {
  const std::string name = words[0];
  if (!find_program(name)) return {.failure = name + " is not on the PATH"};
  if (in_c_locale) words.insert(words.begin(), {"/usr/bin/env", "LC_ALL=C"});
  // Unlike pipes, files in memory cannot fill up while the other side waits.
  std::array<Descriptor, 3> streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < 3; ++number) {
    streams[number] = Descriptor(memfd_create("program", MFD_CLOEXEC));
    posix_spawn_file_actions_adddup2(&actions, streams[number].get(), number);
  }
  pid_t child = 0;
  int status = 1;
  if (pwrite(streams[0].get(), input.data(), input.size(), 0) == std::ssize(input) &&
      posix_spawnp(&child, words[0].c_str(), &actions, nullptr, argv_of(words).data(), environ) ==
          0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  const auto text_in = [&](int number) {
    return read_file(fmt::format("/proc/self/fd/{}", streams[number].get()), 1 << 28);
  };
  ProgramOutput done{text_in(1), join(split(trim(text_in(2)), '\n'), "; ")};
  if (status != 0) done.failure = fmt::format("{} failed: {:.600}", name, done.errors);
  return done;
}

std::string output_of(const std::vector<std::string>& words, const std::string& input) {
  ProgramOutput done = run_program(words, input);
  if (!done.failure.empty()) throw InputError(done.failure);
  return std::move(done.output);
}

FoundPython find_python(const std::string& user, const std::vector<std::string>& packages,
                        const std::string& script) {
  using Texts = std::vector<std::string>;
  // Its path must not begin with the user's folder.
  constexpr const char* check = R"(
import sys
del sys.path[0]
from importlib.util import find_spec
missing = [name for name in sys.argv[1:] if not find_spec(name)]
if sys.version_info < (3, 11): sys.exit("is older")
if missing: sys.exit("lacks " + ", ".join(missing))
)";
  const char* const chosen = std::getenv("FRINGEBENCH_PYTHON");
  Texts faults;
  // The python3 on the path is often an environment that cannot see the system's packages.
  for (const auto& python :
       chosen != nullptr ? Texts{chosen} : Texts{"python3", "/usr/bin/python3"}) {
    Texts words{python, "-c", check + script};
    words.insert(words.end(), packages.begin(), packages.end());
    const ProgramOutput done = run_program(words, {}, false);
    if (done.failure.empty()) return {python, done.output};
    const std::string fault = split(trim(done.errors), '\n').back();
    faults.push_back(python + " " + (fault.empty() ? "does not run" : fault));
  }
  throw InputError(user + " needs Python 3.11 or later with " + join(packages) + ", but " +
                   join(faults, " and ") +
                   "; install what is missing, or name another Python in FRINGEBENCH_PYTHON");
}

}  // namespace fringe
