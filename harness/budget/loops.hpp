// Groups the sites into loops, and finds what each loop waits for.
#pragma once

#include "harness/budget/sites.hpp"

namespace fringe::budget {

// Time that samples found just after the accesses to an array, beyond what the model expects there.
struct Wait {
  std::size_t array = 0;
  double seconds = 0;
};

// A site belongs to the innermost loop round it.
struct Loop {
  std::vector<const Site*> sites;
  std::uint64_t address = 0;  // In its jump back, whose source line is the loop's own.
  double sampled_s = 0;
  double work_share = 1;  // What is not marked as a reduction or a wait.
  std::vector<Wait> waits;
};

// The longest first.
std::vector<Loop> loops_of(const Sites& sites);

// Where most of its addresses fell, if that is in an array.
std::optional<std::size_t> array_of(const Site& site);

}  // namespace fringe::budget
