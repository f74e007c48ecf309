#include "support/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
double resident_limit = unlimited;

// The number after `key` in a file of "key number" lines; with no key, the file's first word.
std::optional<double> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = trim(std::string_view(line).substr(key.size()));
    return parse_number(rest.substr(0, rest.find(' ')));
  }
  return std::nullopt;
}

double room_in_group(const fs::path& group, bool unified) {
  const auto limit = number_in(group / (unified ? "memory.max" : "memory.limit_in_bytes"));
  // The page cache counts against a group, but gives way, so only anonymous memory is taken off.
  const auto used = number_in(group / "memory.stat", unified ? "anon " : "total_rss ");
  return limit ? *limit - used.value_or(0) : unlimited;
}

}  // namespace

double system_available_bytes(const fs::path& root) {
  double room = number_in(root / "proc/meminfo", "MemAvailable:").value_or(unlimited) * 1024;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const bool unified = fields[1].empty();
    fs::path group = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    room = std::min(room, room_in_group(group, unified));
    for (const fs::path& part : fs::path(fields[2]).relative_path()) {
      room = std::min(room, room_in_group(group /= part, unified));
    }
  }
  return std::max(room, 0.0);
}

double available_bytes() {
  double room = std::min(system_available_bytes(), resident_limit - resident_bytes(getpid()));
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
    const double mapped = number_in("/proc/self/status", "VmSize:").value_or(0) * 1024;
    room = std::min(room, static_cast<double>(address_space.rlim_cur) - mapped);
  }
  return std::max(room, 0.0);
}

void limit_memory(double bytes) { resident_limit = bytes; }

double resident_bytes(pid_t process) {
  return number_in(fmt::format("/proc/{}/status", process), "VmRSS:").value_or(0) * 1024;
}

// Not getrusage(), whose peak survives exec and so may be the parent's.
double peak_resident_bytes() { return number_in("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

void require_memory(double bytes, std::string_view purpose) {
  // Asking the kernel would show in the preparation time of a small problem.
  if (bytes < 1e6) return;
  const double available = available_bytes();
  if (bytes > available) {
    throw InputError(
        fmt::format("{} needs {} of memory, but {} is available; use a smaller problem", purpose,
                    with_prefix(bytes, "B"), with_prefix(available, "B")));
  }
}

}  // namespace fringe
