// Runs code on the OpenMP team in copies that log every basic block. It takes over SIGTRAP and
// SIGSEGV meanwhile, and ends the process on code that it cannot copy, so use a worker of its own.
#pragma once

#include <functional>
#include <memory>

#include "harness/budget/code_cache.hpp"

namespace fringe::budget {

struct Trace {
  std::unique_ptr<CodeCache> code;
  std::vector<double> counts;  // Of each block, on all threads.
  // Stretches of one thread's block numbers, spread evenly over the run.
  std::vector<std::vector<std::uint32_t>> windows;
};

// The OpenMP runtime, in which threads spin while they wait, is not logged.
Trace trace(const std::function<void()>& run);

}  // namespace fringe::budget
