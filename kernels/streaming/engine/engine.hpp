// The streaming master-worker gridder and degridder, after Varbanescu et al. (2008).
#pragma once

#include <memory>

#include "kernels/streaming/engine/convolver.hpp"

namespace fringe::streaming {

// The grid that an engine with these steps needs. One that takes a tiled grid takes either.
GridStorage storage_for(const Steps& steps, bool is_gridding);

template <class Real>
class Engine {
 public:
  // Takes all the memory that any stream needs. Throws InputError if that does not fit.
  Engine(const Options& options, bool is_gridding, int grid_side, int support);

  bool suits(const Options& options, int grid_side, int support) const {
    return options == shared_.options && grid_side == grid_side_ &&
           support == shared_.taps.support();
  }

  // Copies the kernels. REQUIRES: they have the engine's support.
  void load(const KernelTable& kernels) { shared_.taps.load(kernels); }

  // Each needs an engine of its direction, and a grid that has every tile under a footprint.
  Statistics grid(Stream& stream, Grid& grid);
  Statistics degrid(Stream& stream, const Grid& grid, const Sink& sink);

 private:
  Statistics run(Stream& stream, const Sink& sink);

  int grid_side_;
  SharedState<Real> shared_;
  Master master_;
  std::vector<std::unique_ptr<Convolver<Real>>> workers_;
};

}  // namespace fringe::streaming
