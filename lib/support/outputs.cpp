#include "support/outputs.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"

namespace fringe {
namespace {

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return !other.empty() &&
         (fs::equivalent(one, other, ignored) ||
          fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other)));
}

bool is_of_own_kind(const Output& output) {
  try {
    return fs::is_empty(output.path) || output.is_own(output.path);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void check_outputs(const std::vector<Output>& outputs, const std::vector<fs::path>& inputs,
                   bool force) {
  std::vector<fs::path> taken = inputs;
  for (const Output& output : outputs) {
    if (output.path.empty()) continue;
    for (const fs::path& other : taken) {
      if (!is_same_file(output.path, other)) continue;
      throw InputError(output.path.string() +
                       ": is an input or is named twice, and would be overwritten; give each "
                       "output a name of its own");
    }
    taken.push_back(output.path);
  }
  for (const Output& output : outputs) {
    if (force || !fs::is_regular_file(output.path)) continue;
    const bool is_read_only =
        (fs::status(output.path).permissions() & fs::perms::owner_write) == fs::perms::none;
    if (!is_read_only && is_of_own_kind(output)) continue;
    throw InputError(
        fmt::format("{}: exists and is {}; name another output, or replace it with --force",
                    output.path.string(), is_read_only ? "read-only" : "not " + output.kind));
  }
}

}  // namespace fringe
