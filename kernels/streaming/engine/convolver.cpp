#include "kernels/streaming/engine/convolver.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/streaming/plain_rows.hpp"

namespace fringe::streaming {

template <class Real>
Convolver<Real>::Convolver(SharedState<Real>& shared)
    : shared_(shared),
      entries_(shared.options),
      value_step_(shared.is_gridding ? 2 : shared.loops.lanes),
      values_(shared.options.batch) {
  if (shared.patches == 0) return;
  patches_.emplace(shared.taps, shared.options.region_bits, shared.patches);
  entry_taps_.resize(shared.options.batch);
  groups_.resize(shared.options.batch);
  if (!shared.is_gridding)
    partial_values_.resize(shared.options.batch * shared.taps.vector_cells());

  const Loops<Real>& loops = shared.loops;
  const int vectors = static_cast<int>(shared.taps.width()) / shared.taps.vector_cells();
  const int ranges = (vectors + loops.max_vectors - 1) / loops.max_vectors;
  rows_at_once_ = std::clamp(loops.max_vectors / vectors, 1, loops.max_rows);
  for (int range = 0; range < ranges; ++range) {
    const int first = vectors * range / ranges;
    const int columns = vectors * (range + 1) / ranges - first;
    ranges_.push_back({first, columns, loops.find(shared.is_gridding, rows_at_once_, columns),
                       loops.find(shared.is_gridding, 1, columns)});
  }
}

template <class Real>
void Convolver<Real>::restart() {
  if (patches_) patches_->discard();
}

template <class Real>
void Convolver<Real>::finish() {
  if (patches_ && shared_.is_gridding) patches_->unload(*shared_.output, shared_.locks);
}

template <class Real>
void Convolver<Real>::process(std::span<const Sample> samples, std::span<Complex> results,
                              Tally& tally) {
  const std::span<const Footprint> entries = entries_.build(samples);
  Cell* const values = values_.data();
  std::fill_n(values, entries.size(), Cell());
  if (shared_.is_gridding) {
    for (std::size_t n = 0; n < samples.size(); ++n)
      values[entries_.entry_of(n)] += Cell(samples[n].value);
  }
  tally.convolutions += entries.size();
  if (patches_) {
    const int region_bits = shared_.options.region_bits;
    for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
      const std::uint64_t here = neighbourhood_of(entries[first], region_bits);
      while (end < entries.size() && neighbourhood_of(entries[end], region_bits) == here) ++end;
      convolve_on_patch(entries.subspan(first, end - first), values + first, tally);
    }
  } else {
    for (std::size_t n = 0; n < entries.size(); ++n) convolve_in_place(entries[n], values[n]);
    tally.groups += entries.size();
  }
  if (!shared_.is_gridding) {
    for (std::size_t n = 0; n < samples.size(); ++n)
      results[samples[n].slot] = values[entries_.entry_of(n)];
  }
}

template <class Real>
void Convolver<Real>::convolve_in_place(const Footprint& at, Cell& value) {
  const int support = shared_.taps.support();
  const Cell* taps = shared_.taps.kernel(at.kernel);
  if (!shared_.is_gridding) {
    const Grid& grid = *shared_.input;
    value = sum_footprint(grid.cell<Real>(at.x, at.y), grid.row_stride(), taps, support);
    return;
  }
  Cell* cells = shared_.output->template cell<Real>(at.x, at.y);
  const std::size_t stride = shared_.output->row_stride();
  const Cell factor = value;
  for (int j = 0; j < support;) {
    const auto lock = shared_.locks.lock_band_of(at.y + j);
    for (const int end = std::min(support, RowLocks::end_of_band(at.y + j) - at.y); j < end; ++j)
      add_row(cells + j * stride, taps + j * support, support, factor);
  }
}

template <class Real>
Patch<Real>& Convolver<Real>::patch_for(const Footprint& at, Tally& tally) {
  if (!shared_.is_gridding) patches_.value().release();
  if (Patch<Real>* patch = patches_.value().find(at)) return *patch;
  finish();
  if (shared_.options.steps.private_grids) ++tally.spills;
  return *patches_.value().find(at);
}

template <class Real>
std::size_t Convolver<Real>::find_groups(std::span<const Footprint> entries, Patch<Real>& patch) {
  const TapTable<Real>& taps = shared_.taps;
  const std::size_t pitch = patches_.value().pitch();
  const auto width = static_cast<int>(taps.width());
  const int in_block = taps.block() - 1;
  const bool reuses = shared_.options.steps.reuse;
  std::size_t count = 0;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    const int shift = entries[n].x & in_block;
    const int column = entries[n].x - shift - patch.x;
    const int row = entries[n].y - patch.y;
    const auto cell = static_cast<std::uint32_t>(2 * (row * pitch + column));
    entry_taps_[n] = static_cast<std::uint32_t>(2 * taps.offset_of(entries[n].kernel, shift));
    if (reuses && count > 0 && groups_[count - 1].cell == cell) {
      ++groups_[count - 1].entries;
    } else {
      groups_[count++] = {cell, 1};
      patch.mark(row, {column, column + width});
    }
  }
  return count;
}

template <class Real>
void Convolver<Real>::convolve_on_patch(std::span<const Footprint> entries, Cell* values,
                                        Tally& tally) {
  Patch<Real>& patch = patch_for(entries[0], tally);
  const std::size_t group_count = find_groups(entries, patch);
  tally.groups += group_count;
  const std::size_t parts = value_step_ / 2;
  if (!shared_.is_gridding) {
    patches_.value().load(patch, *shared_.input);
    std::fill_n(partial_values_.data(), entries.size() * parts, Cell());
  }
  const auto* taps = reinterpret_cast<const Real*>(shared_.taps.family_of(entries[0].kernel));
  const SliceArgs<Real> args{.groups = groups_.data(),
                             .group_count = group_count,
                             .entry_taps = entry_taps_.data(),
                             .entry_values = reinterpret_cast<Real*>(
                                 shared_.is_gridding ? values : partial_values_.data()),
                             .taps = taps,
                             .tap_row = 2 * shared_.taps.row_step(),
                             .cells = reinterpret_cast<Real*>(patch.cells),
                             .cell_row = 2 * patches_.value().pitch(),
                             .rows = shared_.taps.support(),
                             .ahead = reinterpret_cast<const char*>(taps)};
  if (shared_.options.steps.row_pipeline) {
    convolve_row_by_row(args, entries.size());
  } else {
    convolve_group_by_group(args);
  }
  if (shared_.is_gridding) return;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    const Cell* first = &partial_values_[n * parts];
    values[n] = std::accumulate(first, first + parts, Cell());
  }
}

// While one slice of the family's taps is in use, and stays in the cache, the next is fetched.
template <class Real>
void Convolver<Real>::convolve_row_by_row(SliceArgs<Real> args, std::size_t entries) const {
  // So few entries use only some of the kernels, and not often.
  if (entries < family_size) return convolve_rows(args, 0);
  const int support = args.rows;
  for (int row = 0; row < support; row += rows_at_once_) {
    args.rows = std::min(rows_at_once_, support - row);
    const std::size_t slice = args.rows * args.tap_row;
    args.ahead = reinterpret_cast<const char*>(args.taps + slice);
    args.ahead_step = std::min(slice * sizeof(Real) / (entries * ranges_.size()),
                               SliceArgs<Real>::max_ahead_step);
    convolve_rows(args, entries);
    args.taps += slice;
    args.cells += args.rows * args.cell_row;
  }
}

template <class Real>
void Convolver<Real>::convolve_group_by_group(SliceArgs<Real> args) const {
  const Group* const end = args.groups + args.group_count;
  for (args.group_count = 1; args.groups != end; ++args.groups) {
    convolve_rows(args, 0);
    args.entry_taps += args.groups->entries;
    args.entry_values += args.groups->entries * value_step_;
  }
}

// Each range prefetches `entries` steps.
template <class Real>
void Convolver<Real>::convolve_rows(SliceArgs<Real> args, std::size_t entries) const {
  const int left_over = args.rows % rows_at_once_;
  const int rows = args.rows - left_over;
  for (const ColumnRange& range : ranges_) {
    SliceArgs<Real> part = args;
    part.taps += range.first * shared_.loops.lanes;
    part.cells += range.first * shared_.loops.lanes;
    part.columns = range.columns;
    part.rows = rows;
    if (rows > 0) range.for_rows(part);
    part.taps += rows * part.tap_row;
    part.cells += rows * part.cell_row;
    part.rows = left_over;
    if (left_over > 0) range.for_one_row(part);
    args.ahead += entries * args.ahead_step;
  }
}

template class Convolver<float>;
template class Convolver<double>;

}  // namespace fringe::streaming
