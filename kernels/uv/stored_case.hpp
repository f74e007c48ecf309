// A problem with its reference answer, cached so that every worker reads the same bytes.
#pragma once

#include <filesystem>

#include "kernels/uv/problem.hpp"

namespace fringe::uv {

// For gridding the problem's values are the input and the grid is the answer; for degridding it is
// the other way round.
struct Case {
  Problem problem;
  Grid grid;  // Tiled, in double.
  // Ascending: the tiles, or for degridding the visibilities, whose answer was not computed.
  std::vector<std::uint32_t> unchecked;
};

void store_case(const Case& stored, const std::filesystem::path& folder);

// The whole team touches the pages first, so that they do not all lie beside one thread.
// Of several ranks each reads only some baselines, and only rank 0 reads the grid.
Case load_case(const std::filesystem::path& folder);

}  // namespace fringe::uv
