// Every part of every cell reaches the grid by an atomic addition, so threads never wait for a lock
// or for each other. Loses because such an addition costs some twenty cycles and cannot be
// vectorised, even on one thread.
#include <atomic>

#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class AtomicCells final : public Scheme<Real> {
 public:
  explicit AtomicCells(const SchemeInputs<Real>& inputs)
      : Scheme<Real>(inputs), is_atomic_(!inputs.settings.has("without_atomics")) {}

  void add(const uv::Patch<Real>& part, std::uint32_t /*label*/, Grid& grid) override {
    tallies_[thread_index()].updates +=
        is_atomic_ ? add_cells<true>(part, grid) : add_cells<false>(part, grid);
  }

  void finish(Grid& /*grid*/) override {
    updates_ = 0;
    for (Tally& tally : tallies_) updates_ += std::exchange(tally.updates, 0);
  }

  std::vector<Counter> counters() const override {
    return {{"atomic_updates", static_cast<double>(updates_), "updates"}};
  }

 private:
  // Returns the number of additions. Without IsAtomic some may be lost: that is only for timing.
  template <bool IsAtomic>
  static std::uint64_t add_cells(const uv::Patch<Real>& part, Grid& grid) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const uv::SplitCells<Real>& cells = part.cells;
    std::uint64_t updates = 0;
    for (std::size_t row = 0; row < cells.height; ++row) {
      auto* out =
          reinterpret_cast<Real*>(grid.cell<Real>(part.x, part.y) + row * grid.row_stride());
      Real* sums = cells.first + 2 * cells.line * row;
      for (std::size_t i = 0; i < 2 * cells.width; ++i) {
        const Real sum = std::exchange(sums[i % 2 * cells.line + i / 2], 0);
        if (sum == 0) continue;
        ++updates;
        const std::atomic_ref cell(out[i]);
        if constexpr (IsAtomic) {
          cell.fetch_add(sum, relaxed);
        } else {
          cell.store(cell.load(relaxed) + sum, relaxed);
        }
      }
    }
    return updates;
  }

  struct alignas(64) Tally {
    std::uint64_t updates = 0;
  };

  bool is_atomic_;
  std::vector<Tally> tallies_ = std::vector<Tally>(team_size());
  std::uint64_t updates_ = 0;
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
