// The worker that grids or degrids its batches.
#pragma once

#include <optional>

#include "kernels/streaming/engine/entries.hpp"
#include "kernels/streaming/engine/loops.hpp"
#include "kernels/streaming/engine/master.hpp"
#include "kernels/streaming/engine/patches.hpp"

namespace fringe::streaming {

// What the workers share. Only one of the grids is set, and only during a pass.
template <class Real>
struct SharedState {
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

  explicit Convolver(SharedState<Real>& shared);

  // Forgets what a failed pass left behind.
  void restart();
  void process(std::span<const Sample> samples, std::span<Complex> results, Tally& tally) override;
  void finish() override;

 private:
  using Cell = std::complex<Real>;
  // Some columns of the kernels, and the loops for `rows_at_once_` rows of them and for one row.
  struct ColumnRange {
    int first;
    int columns;
    typename Loops<Real>::Function for_rows;
    typename Loops<Real>::Function for_one_row;
  };

  void convolve_in_place(const Footprint& at, Cell& value);
  // The entries are of one neighbourhood.
  void convolve_on_patch(std::span<const Footprint> entries, Cell* values, Tally& tally);
  Patch<Real>& patch_for(const Footprint& at, Tally& tally);
  std::size_t find_groups(std::span<const Footprint> entries, Patch<Real>& patch);
  void convolve_row_by_row(SliceArgs<Real> args, std::size_t entries) const;
  void convolve_group_by_group(SliceArgs<Real> args) const;
  void convolve_rows(SliceArgs<Real> args, std::size_t entries) const;

  SharedState<Real>& shared_;
  Entries entries_;
  std::optional<Patches<Real>> patches_;
  std::vector<ColumnRange> ranges_;
  int rows_at_once_ = 1;
  std::size_t value_step_;  // Reals for each of SliceArgs::entry_values.
  Buffer<Cell> values_;
  Buffer<Cell> partial_values_;
  Buffer<std::uint32_t> entry_taps_;
  Buffer<Group> groups_;
};

}  // namespace fringe::streaming
