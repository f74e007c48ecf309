// What became of the visibilities that were read, and what the user must be told of it.
#pragma once

#include "kernels/uv/problem.hpp"

namespace fringe::uv {

struct Tally {
  std::uint64_t used = 0;
  std::uint64_t unselected = 0;
  std::uint64_t not_finite = 0;
  std::uint64_t outside = 0;
  std::uint64_t beyond_planes = 0;
  double largest_uv = 0;  // Of those outside.
  double largest_w = 0;   // Of those beyond the planes.

  Tally& operator+=(const Tally& other);

  // Notes one that is not plainly inside the grid and the planes, and says whether it can be used.
  bool admits(const Position& position, const double* uvw_m, double frequency_hz,
              const ProblemOptions& options, const KernelTable& kernels);
  // Throws InputError if the visibilities of the source `name` must be refused.
  std::vector<std::string> warnings(const std::string& name, const ProblemOptions& options,
                                    const KernelTable& kernels) const;
};

}  // namespace fringe::uv
