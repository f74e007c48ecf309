// Every part of every cell reaches the grid by an atomic addition, so threads never wait for a lock
// or for each other. Loses because such an addition costs some twenty cycles and cannot be
// vectorised, even on one thread.
#include <atomic>

#include "kernels/gridding/tuned/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class AtomicCells final : public Scheme<Real> {
 public:
  using Scheme<Real>::Scheme;

  void add(const Patch<Real>& part, std::uint32_t /*label*/, Grid& grid) override {
    const SplitCells<Real>& cells = part.cells;
    for (std::size_t row = 0; row < cells.height; ++row) {
      auto* out =
          reinterpret_cast<Real*>(grid.cell<Real>(part.x, part.y) + row * grid.row_stride());
      Real* sums = cells.first + 2 * cells.line * row;
      for (std::size_t i = 0; i < 2 * cells.width; ++i) {
        const Real sum = std::exchange(sums[i % 2 * cells.line + i / 2], 0);
        if (sum != 0) std::atomic_ref(out[i]).fetch_add(sum, std::memory_order_relaxed);
      }
    }
  }
};

template <class Real>
using Atomics = WithScheme<Real, AtomicCells>;

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<Atomics>({
      .name = "atomics",
      .idea = "Private tiles added to the grid cell by cell with atomic additions, in any order",
      .parameters = {order_parameter()},
  }));
}

}  // namespace fringe::gridding
