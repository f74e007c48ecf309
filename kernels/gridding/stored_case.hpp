// A problem with its right answer, cached so that every worker reads the same bytes. The file lives
// only as long as one sweep, so its layout is no stable format.
#pragma once

#include <filesystem>

#include "kernels/gridding/problem.hpp"

namespace fringe::gridding {

struct Case {
  Problem problem;
  Grid expected;
};

void store_case(const Problem& problem, const Grid& expected, const std::filesystem::path& folder);

// The whole team touches the pages first, so that they do not all lie beside one
// thread.
Case load_case(const std::filesystem::path& folder);

}  // namespace fringe::gridding
