#include "harness/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "mpi/ranks.hpp"

namespace fringe {

void Progress::erase_line() {
  if (isatty(STDERR_FILENO) != 0) std::fputs("\r\033[K", stderr);
}

Progress::~Progress() { erase_line(); }

void Progress::begin(std::string_view step) {
  const std::size_t done = done_++;
  if (isatty(STDERR_FILENO) == 0) return;
  std::string line = fmt::format("[{}/{}] ", done + 1, steps_);
  if (done > 0) {
    const auto left_s = static_cast<long>(watch_.seconds() / static_cast<double>(done) *
                                          static_cast<double>(steps_ - done));
    line += fmt::format("about {}:{:02} left, ", left_s / 60, left_s % 60);
  }
  line += step;
  // A line that wraps could not be erased.
  winsize size{};
  const std::size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  erase_line();
  std::fputs(line.substr(0, columns - 1).c_str(), stderr);
}

void warn(std::string_view text) {
  if (ranks::index() > 0) return;
  Progress::erase_line();
  fmt::print(stderr, "warning: {}\n", text);
}

}  // namespace fringe
