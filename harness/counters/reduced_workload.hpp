// A smaller workload that stands in for a point's own, under a tool that is too slow for that.
#pragma once

#include "harness/counters/source.hpp"

namespace fringe {

struct ReducedWorkload {
  Json request;        // For a worker.
  std::string change;  // Such as "stations=20". Empty if the workload is the point's own.
};

// One of about `most_flops`, if the point has more and its kernel can be reduced. No timing enters
// the choice. Throws InputError.
ReducedWorkload reduced_workload(const TimedPoint& point, const Record& record, double most_flops);

}  // namespace fringe
