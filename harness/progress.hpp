// A line on standard error that says how far a job is. It is silent unless that is a terminal.
#pragma once

#include <cstddef>
#include <string_view>

#include "support/stopwatch.hpp"

namespace fringe {

class Progress {
 public:
  explicit Progress(std::size_t steps) : steps_(steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Announces a step. The time left is estimated from the steps before it.
  void begin(std::string_view step);
  // Makes way for other output.
  static void erase_line();

 private:
  std::size_t steps_;
  std::size_t done_ = 0;
  Stopwatch watch_;
};

// Of several ranks, only the first prints it.
void warn(std::string_view text);

}  // namespace fringe
