// How the threads of a tuned gridder share the grid. Each sums a task into its own cells; a scheme
// decides which tasks run together, and how their patches reach the grid.
#pragma once

#include <mutex>
#include <vector>

#include "kernels/uv/tuned/schedule.hpp"
#include "kernels/uv/tuned/workspace.hpp"

namespace fringe::gridding {

// The geometry and the shape outlive the scheme.
template <class Real>
struct SchemeInputs {
  const Geometry& geometry;
  const uv::Shape& shape;
  const Settings& settings;
  const uv::GriddingLoops<Real>& loops;
};

template <class Real>
class Scheme {
 public:
  explicit Scheme(const SchemeInputs<Real>& inputs) : drain_(inputs.loops.drain) {}
  virtual ~Scheme() = default;

  virtual uv::Labeller labeller() const { return {}; }
  virtual std::vector<uv::Phase> schedule(std::span<const uv::Task> tasks) {
    return {uv::each_alone(tasks.size())};
  }
  // Adds a part of a patch that lies in one tile, and leaves it zero. Called by any thread.
  virtual void add(const uv::Patch<Real>& part, std::uint32_t label, Grid& grid) = 0;
  // May move or change a patch before it is cut into parts.
  virtual void adjust(uv::Patch<Real>& /*patch*/, std::uint32_t /*label*/) const {}
  // After the last phase.
  virtual void finish(Grid& /*grid*/) {}
  virtual std::vector<Counter> counters() const { return {}; }

 protected:
  void add_to(Grid& grid, const uv::Patch<Real>& part) const {
    add_to(grid.cell<Real>(part.x, part.y), grid.row_stride(), part);
  }
  void add_to(std::complex<Real>* out, std::size_t stride, const uv::Patch<Real>& part) const {
    drain_(part.cells, reinterpret_cast<Real*>(out), stride);
  }

 private:
  decltype(uv::GriddingLoops<Real>::drain) drain_;
};

// One thread at a time adds to each tile.
template <class Real>
class LockedTiles : public Scheme<Real> {
 public:
  using Scheme<Real>::Scheme;

  void add(const uv::Patch<Real>& part, std::uint32_t /*label*/, Grid& grid) override {
    const std::scoped_lock lock(locks_[grid.tile_of(part.x, part.y) % locks_.size()].mutex);
    this->add_to(grid, part);
  }

 private:
  struct alignas(64) Lock {
    std::mutex mutex;
  };
  std::vector<Lock> locks_ = std::vector<Lock>(1021);  // A prime, so that rows do not collide.
};

}  // namespace fringe::gridding
