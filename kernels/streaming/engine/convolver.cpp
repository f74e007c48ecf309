#include "kernels/streaming/engine/convolver.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/streaming/plain_rows.hpp"

namespace fringe::streaming {

template <class Real>
Convolver<Real>::Convolver(Workshop<Real>& shop)
    : shop_(shop),
      entries_(shop.options),
      value_step_(shop.is_gridding ? 2 : shop.loops.lanes),
      values_(shop.options.batch) {
  if (shop.patches == 0) return;
  patches_.emplace(shop.taps, shop.options.region_bits, shop.patches);
  entry_taps_.resize(shop.options.batch);
  runs_.resize(shop.options.batch);
  if (!shop.is_gridding) partial_values_.resize(shop.options.batch * shop.taps.vector_cells());

  const Loops<Real>& loops = shop.loops;
  const int vectors = static_cast<int>(shop.taps.width()) / shop.taps.vector_cells();
  const int strips = (vectors + loops.max_vectors - 1) / loops.max_vectors;
  rows_at_once_ = std::clamp(loops.max_vectors / vectors, 1, loops.max_rows);
  for (int strip = 0; strip < strips; ++strip) {
    const int first = vectors * strip / strips;
    const int columns = vectors * (strip + 1) / strips - first;
    strips_.push_back({first, columns, loops.find(shop.is_gridding, rows_at_once_, columns),
                       loops.find(shop.is_gridding, 1, columns)});
  }
}

template <class Real>
void Convolver<Real>::restart() {
  if (patches_) patches_->discard();
}

template <class Real>
void Convolver<Real>::finish() {
  if (patches_ && shop_.is_gridding) patches_->unload(*shop_.output, shop_.locks);
}

template <class Real>
void Convolver<Real>::process(std::span<const Sample> samples, std::span<Complex> results,
                              Tally& tally) {
  const std::span<const Footprint> entries = entries_.build(samples);
  Cell* const values = values_.data();
  std::fill_n(values, entries.size(), Cell());
  if (shop_.is_gridding) {
    for (std::size_t n = 0; n < samples.size(); ++n)
      values[entries_.entry_of(n)] += Cell(samples[n].value);
  }
  tally.convolutions += entries.size();
  if (patches_) {
    const int region_bits = shop_.options.region_bits;
    for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
      const std::uint64_t here = neighbourhood_of(entries[first], region_bits);
      while (end < entries.size() && neighbourhood_of(entries[end], region_bits) == here) ++end;
      convolve_on_patch(entries.subspan(first, end - first), values + first, tally);
    }
  } else {
    for (std::size_t n = 0; n < entries.size(); ++n) convolve_in_place(entries[n], values[n]);
    tally.runs += entries.size();
  }
  if (!shop_.is_gridding) {
    for (std::size_t n = 0; n < samples.size(); ++n)
      results[samples[n].slot] = values[entries_.entry_of(n)];
  }
}

template <class Real>
void Convolver<Real>::convolve_in_place(const Footprint& at, Cell& value) {
  const int support = shop_.taps.support();
  const Cell* taps = shop_.taps.kernel(at.kernel);
  if (!shop_.is_gridding) {
    const Grid& grid = *shop_.input;
    value = sum_footprint(grid.cell<Real>(at.x, at.y), grid.row_stride(), taps, support);
    return;
  }
  Cell* cells = shop_.output->template cell<Real>(at.x, at.y);
  const std::size_t stride = shop_.output->row_stride();
  const Cell factor = value;
  for (int j = 0; j < support;) {
    const auto lock = shop_.locks.lock_band_of(at.y + j);
    for (const int end = std::min(support, RowLocks::end_of_band(at.y + j) - at.y); j < end; ++j)
      add_row(cells + j * stride, taps + j * support, support, factor);
  }
}

template <class Real>
Patch<Real>& Convolver<Real>::patch_for(const Footprint& at, Tally& tally) {
  if (!shop_.is_gridding) patches_.value().release();
  if (Patch<Real>* patch = patches_.value().find(at)) return *patch;
  finish();
  if (shop_.options.steps.private_grids) ++tally.spills;
  return *patches_.value().find(at);
}

template <class Real>
std::size_t Convolver<Real>::find_runs(std::span<const Footprint> entries, Patch<Real>& patch) {
  const TapTable<Real>& taps = shop_.taps;
  const std::size_t pitch = patches_.value().pitch();
  const auto width = static_cast<int>(taps.width());
  const int in_block = taps.block() - 1;
  const bool reuses = shop_.options.steps.reuse;
  std::size_t count = 0;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    const int shift = entries[n].x & in_block;
    const int column = entries[n].x - shift - patch.x;
    const int row = entries[n].y - patch.y;
    const auto cell = static_cast<std::uint32_t>(2 * (row * pitch + column));
    entry_taps_[n] = static_cast<std::uint32_t>(2 * taps.offset_of(entries[n].kernel, shift));
    if (reuses && count > 0 && runs_[count - 1].cell == cell) {
      ++runs_[count - 1].entries;
    } else {
      runs_[count++] = {cell, 1};
      patch.mark(row, {column, column + width});
    }
  }
  return count;
}

template <class Real>
void Convolver<Real>::convolve_on_patch(std::span<const Footprint> entries, Cell* values,
                                        Tally& tally) {
  Patch<Real>& patch = patch_for(entries[0], tally);
  const std::size_t run_count = find_runs(entries, patch);
  tally.runs += run_count;
  const std::size_t parts = value_step_ / 2;
  if (!shop_.is_gridding) {
    patches_.value().load(patch, *shop_.input);
    std::fill_n(partial_values_.data(), entries.size() * parts, Cell());
  }
  const auto* taps = reinterpret_cast<const Real*>(shop_.taps.family_of(entries[0].kernel));
  const Sweep<Real> sweep{
      .runs = runs_.data(),
      .run_count = run_count,
      .entry_taps = entry_taps_.data(),
      .entry_values = reinterpret_cast<Real*>(shop_.is_gridding ? values : partial_values_.data()),
      .taps = taps,
      .tap_row = 2 * shop_.taps.row_step(),
      .cells = reinterpret_cast<Real*>(patch.cells),
      .cell_row = 2 * patches_.value().pitch(),
      .rows = shop_.taps.support(),
      .ahead = reinterpret_cast<const char*>(taps)};
  if (shop_.options.steps.row_pipeline) {
    sweep_row_by_row(sweep, entries.size());
  } else {
    sweep_run_by_run(sweep);
  }
  if (shop_.is_gridding) return;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    const Cell* first = &partial_values_[n * parts];
    values[n] = std::accumulate(first, first + parts, Cell());
  }
}

// While one slice of the family's taps is in use, and stays in the cache, the next is fetched.
template <class Real>
void Convolver<Real>::sweep_row_by_row(Sweep<Real> sweep, std::size_t entries) const {
  // So few entries use only some of the kernels, and not often.
  if (entries < family_size) return sweep_rows(sweep, 0);
  const int support = sweep.rows;
  for (int row = 0; row < support; row += rows_at_once_) {
    sweep.rows = std::min(rows_at_once_, support - row);
    const std::size_t slice = sweep.rows * sweep.tap_row;
    sweep.ahead = reinterpret_cast<const char*>(sweep.taps + slice);
    sweep.ahead_step =
        std::min(slice * sizeof(Real) / (entries * strips_.size()), Sweep<Real>::max_ahead_step);
    sweep_rows(sweep, entries);
    sweep.taps += slice;
    sweep.cells += sweep.rows * sweep.cell_row;
  }
}

template <class Real>
void Convolver<Real>::sweep_run_by_run(Sweep<Real> sweep) const {
  const Run* const end = sweep.runs + sweep.run_count;
  for (sweep.run_count = 1; sweep.runs != end; ++sweep.runs) {
    sweep_rows(sweep, 0);
    sweep.entry_taps += sweep.runs->entries;
    sweep.entry_values += sweep.runs->entries * value_step_;
  }
}

// Each strip prefetches `entries` steps.
template <class Real>
void Convolver<Real>::sweep_rows(Sweep<Real> sweep, std::size_t entries) const {
  const int left_over = sweep.rows % rows_at_once_;
  const int rows = sweep.rows - left_over;
  for (const Strip& strip : strips_) {
    Sweep<Real> part = sweep;
    part.taps += strip.first * shop_.loops.lanes;
    part.cells += strip.first * shop_.loops.lanes;
    part.columns = strip.columns;
    part.rows = rows;
    if (rows > 0) strip.for_rows(part);
    part.taps += rows * part.tap_row;
    part.cells += rows * part.cell_row;
    part.rows = left_over;
    if (left_over > 0) strip.for_one_row(part);
    sweep.ahead += entries * sweep.ahead_step;
  }
}

template class Convolver<float>;
template class Convolver<double>;

}  // namespace fringe::streaming
