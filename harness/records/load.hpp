// What a worker saw of the machine while it timed. It goes to the supervisor beside the record.
#pragma once

#include <vector>

namespace fringe {

// Of one timed stretch.
struct Load {
  double lost_share = 0;     // Of its time, in which a thread was ready to run and had no core.
  double calibration_s = 0;  // What a fixed short loop took just before and after it.
};

struct Loads {
  Load of_preparation;  // With the first pass.
  std::vector<Load> of_repetitions;
  bool is_long = false;  // One pass lasts so long that another worker costs more than it tells.
};

}  // namespace fringe
