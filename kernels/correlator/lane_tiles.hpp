// Takes a vector of blocks from their samples to their place in an X-engine's input. The blocks are
// neighbours there, so the corner turn is only a store.
#pragma once

#include <vector>

#include "fringe/buffer.hpp"
#include "kernels/common/long_transform_plan.hpp"
#include "kernels/correlator/correlator.hpp"
#include "kernels/correlator/lane_loops.hpp"

namespace fringe::correlator {

// Whether they suit the problem. FFTW is quicker on real blocks, and on those that leave the cache.
bool suits_lanes(const Problem& problem);

template <class Real>
class LaneTiles {
 public:
  // It keeps the reference. REQUIRES: suits_lanes(problem).
  LaneTiles(const Problem& problem, const XShape& shape, Isa isa);

  std::int64_t count(Interval batch) const {
    return ceiling_of(batch.size() * shape_.streams, loops_.lanes);
  }
  // On any thread of the team.
  void make(const VoltageSource& source, Interval batch, std::int64_t tile, Real* spectra,
            StepSeconds& seconds);

 private:
  struct Scratch {
    Buffer<float> samples;
    Buffer<Real> line;
  };

  const Problem& problem_;
  XShape shape_;
  LaneLoops<Real> loops_;
  LongTransformPlan<Real> plan_;
  std::vector<int> positions_;
  std::size_t pitch_;
  std::vector<Scratch> scratch_;
};

}  // namespace fringe::correlator
