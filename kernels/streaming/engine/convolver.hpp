// The worker that grids or degrids its batches.
#pragma once

#include <optional>

#include "kernels/streaming/engine/entries.hpp"
#include "kernels/streaming/engine/master.hpp"
#include "kernels/streaming/engine/patches.hpp"
#include "kernels/streaming/engine/sweeps.hpp"

namespace fringe::streaming {

// What the workers share. Only one of the grids is set, and only during a pass.
template <class Real>
struct Workshop {
  Options options;
  bool is_gridding;
  Loops<Real> loops;
  TapTable<Real> taps;
  std::size_t patches;  // For each worker. With none, they work on the dense grid itself.
  RowLocks locks;
  Grid* output = nullptr;
  const Grid* input = nullptr;
};

template <class Real>
class Convolver final : public Worker {
 public:
  static constexpr std::size_t bytes_per_sample = Entries::bytes_per_sample + 112;  // At most.

  explicit Convolver(Workshop<Real>& shop);

  // Forgets what a failed pass left behind.
  void restart();
  void process(std::span<const Sample> samples, std::span<Complex> results, Tally& tally) override;
  void finish() override;

 private:
  using Cell = std::complex<Real>;
  // Some columns of the kernels, and the loops for `rows_at_once_` rows of them and for one row.
  struct Strip {
    int first;
    int columns;
    typename Loops<Real>::Function for_rows;
    typename Loops<Real>::Function for_one_row;
  };

  void convolve_in_place(const Footprint& at, Cell& value);
  // The entries are of one neighbourhood.
  void convolve_on_patch(std::span<const Footprint> entries, Cell* values, Tally& tally);
  Patch<Real>& patch_for(const Footprint& at, Tally& tally);
  std::size_t find_runs(std::span<const Footprint> entries, Patch<Real>& patch);
  void sweep_row_by_row(Sweep<Real> sweep, std::size_t entries) const;
  void sweep_run_by_run(Sweep<Real> sweep) const;
  void sweep_rows(Sweep<Real> sweep, std::size_t entries) const;

  Workshop<Real>& shop_;
  Entries entries_;
  std::optional<Patches<Real>> patches_;
  std::vector<Strip> strips_;
  int rows_at_once_ = 1;
  std::size_t value_step_;  // Reals for each entry of a sweep.
  Buffer<Cell> values_;
  Buffer<Cell> partial_values_;
  Buffer<std::uint32_t> entry_taps_;
  Buffer<Run> runs_;
};

}  // namespace fringe::streaming
