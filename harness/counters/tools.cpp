#include "harness/counters/tools.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

std::string text_in(const Descriptor& file) { return read_file(path_of(file), 1 << 28); }

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "", ':')) {
    const fs::path path = fs::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string output_of(std::vector<std::string> words, const std::string& input) {
  const std::string name = words[0];
  if (!find_program(name)) throw InputError(name + " is not on the PATH");
  words.insert(words.begin(), {"/usr/bin/env", "LC_ALL=C"});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  // Unlike pipes, files in memory cannot fill up while the other side waits.
  std::array<Descriptor, 3> streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; number < 3; ++number) {
    streams[number] = Descriptor(memfd_create("tool", MFD_CLOEXEC));
    posix_spawn_file_actions_adddup2(&actions, streams[number].get(), number);
  }
  pid_t child = 0;
  int status = 1;
  if (pwrite(streams[0].get(), input.data(), input.size(), 0) == std::ssize(input) &&
      posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0)
    throw InputError(fmt::format("{} failed: {:.600}", name, trim(text_in(streams[2]))));
  return text_in(streams[1]);
}

std::string short_place(const std::string& place) {
  std::vector<std::string> parts = split(fs::path(place).lexically_normal().string(), '/');
  if (parts.size() > 3) parts.erase(parts.begin(), parts.end() - 3);
  return join(parts, "/");
}

std::string short_name(const std::string& function) {
  std::string name = function;
  for (const std::string_view noise : {"(anonymous namespace)::", "fringe::"}) {
    for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;)
      name.erase(at, noise.size());
  }
  return name.size() > 200 ? name.substr(0, 197) + "..." : name;
}

}  // namespace fringe
