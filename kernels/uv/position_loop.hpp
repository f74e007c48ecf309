// The arithmetic of Locator, compiled for each instruction set, and the plain data that it takes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/per_isa.hpp"

namespace fringe {

struct Footprint;

namespace uv {

struct PositionRule {
  int side;
  double lambda;
  int support;
  int oversampling;
  bool mirrors;  // Those with v < 0 go to the other half plane.
};

// With an element for each channel. A footprint's kernel is that of the first plane.
struct PositionArrays {
  static constexpr std::uint32_t not_finite = 1, outside = 2, mirrored = 4, beyond_planes = 8;

  std::uint32_t* flags;  // The loop leaves beyond_planes to its caller.
  Footprint* footprints;
  std::int32_t* cell_x;
  std::int32_t* cell_y;
  double* w;  // In wavelengths, after mirroring.
};

}  // namespace uv

FRINGE_PER_ISA(void locate_channels(const uv::PositionRule& rule, const double* uvw_m,
                                    const double* frequency_hz, std::size_t channels,
                                    const uv::PositionArrays& out))

}  // namespace fringe
