// The inner loops of the F stage for a vector of blocks at a time, with a block in each lane.
#pragma once

#include <cstddef>

#include "kernels/common/long_transform.hpp"
#include "kernels/correlator/rotation.hpp"

namespace fringe {
namespace correlator {

// Channels from `first` to before `end`, whose bins are so far below their numbers.
struct ChannelRange {
  int first;
  int end;
  int below;
};

template <class Real>
struct LaneLoops {
  int lanes;
  // From a row of real or complex samples for each lane to `length` elements, each turned by its
  // lane's angle. REQUIRES: `length` is a multiple of 16.
  void (*rotate)(const float* samples, std::size_t pitch, bool is_complex, int length,
                 const Turns* turns, Real* elements);
  void (*transform)(const LongTransform<Real>&, bool, Real*, InputSpan, Real*);
  // Turns each channel by its bin times the lane's slope, and writes the first `count` lanes as
  // pairs of re and im, `pitch` numbers from one channel to the next.
  void (*store)(const Real* line, const int* positions, ChannelRange channels, const double* slopes,
                int count, Real* out, std::size_t pitch);
};

}  // namespace correlator

FRINGE_PER_ISA(template <class Real> correlator::LaneLoops<Real> correlator_lane_loops())

}  // namespace fringe
