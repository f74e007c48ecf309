#include "kernels/streaming/engine/patches.hpp"

#include <algorithm>

namespace fringe::streaming {
namespace {

// Whole cache lines in either precision.
std::size_t pitch_for(std::size_t width, int region_bits) {
  return ((std::size_t{1} << region_bits) + width + 7) / 8 * 8;
}

}  // namespace

template <class Real>
std::size_t Patches<Real>::patch_bytes(const TapTable<Real>& taps, int region_bits) {
  return pitch_for(taps.width(), region_bits) * ((1 << region_bits) + taps.support()) *
         sizeof(std::complex<Real>);
}

template <class Real>
Patches<Real>::Patches(const TapTable<Real>& taps, int region_bits, std::size_t count)
    : support_(taps.support()),
      region_bits_(region_bits),
      pitch_(pitch_for(taps.width(), region_bits)),
      patch_cells_(patch_bytes(taps, region_bits) / sizeof(std::complex<Real>)),
      capacity_(count),
      cells_(count * patch_cells_),
      covered_((1 << region_bits) + support_) {}

template <class Real>
Patch<Real>* Patches<Real>::find(const Footprint& at) {
  const std::uint64_t region = neighbourhood_of({at.x, at.y, 0}, region_bits_);
  if (in_use_ > 0) {
    const bool is_last = (((at.x ^ patches_[in_use_ - 1].x) | (at.y ^ patches_[in_use_ - 1].y)) >>
                          region_bits_) == 0;
    if (is_last) return &patches_[in_use_ - 1];
    if (const auto known = by_region_.find(region); known != by_region_.end())
      return &patches_[known->second];
    if (in_use_ == capacity_) return nullptr;
  }
  if (in_use_ == patches_.size()) {
    patches_.push_back({.cells = &cells_[in_use_ * patch_cells_],
                        .columns = std::vector<Extent>(std::size_t{1} << region_bits_)});
  }
  if (capacity_ > 1) by_region_.emplace(region, in_use_);
  Patch<Real>& patch = patches_[in_use_++];
  patch.x = at.x >> region_bits_ << region_bits_;
  patch.y = at.y >> region_bits_ << region_bits_;
  return &patch;
}

// Calls visit(cells, x, y, count) for the marked part of each row, cut at the edges of the grid and
// of its tiles, while it holds lock(y).
template <class Real>
template <class Lock, class Visit>
void Patches<Real>::for_each_piece(const Patch<Real>& patch, int side, const Lock& lock,
                                   const Visit& visit) {
  if (patch.rows.end == 0) return;
  const int end_row = patch.rows.end + support_ - 1;
  std::fill(covered_.begin() + patch.rows.begin, covered_.begin() + end_row, Extent{});
  for (int row = patch.rows.begin; row < patch.rows.end; ++row) {
    const Extent marked = patch.columns[row];
    if (marked.end == 0) continue;
    for (Extent& extent : std::span(covered_).subspan(row, support_)) extent.include(marked);
  }
  for (int row = patch.rows.begin; row < end_row;) {
    [[maybe_unused]] const auto held = lock(patch.y + row);
    for (const int stop = std::min(end_row, RowLocks::end_of_band(patch.y + row) - patch.y);
         row < stop; ++row) {
      const int end = patch.x + covered_[row].end;
      for (int x = patch.x + covered_[row].begin; x < end;) {
        const int edge = x < side ? std::min(side, (x | (Grid::tile_side - 1)) + 1) : end;
        const int count = std::min(end, edge) - x;
        visit(patch.cells + row * pitch_ + (x - patch.x), x, patch.y + row, count);
        x += count;
      }
    }
  }
}

template <class Real>
void Patches<Real>::load(const Patch<Real>& patch, const Grid& grid) {
  for_each_piece(
      patch, grid.side(), [](int) { return 0; },
      [&](std::complex<Real>* cells, int x, int y, int count) {
        if (const auto* from = x < grid.side() ? grid.cell<Real>(x, y) : nullptr) {
          std::copy_n(from, count, cells);
        } else {
          std::fill_n(cells, count, std::complex<Real>());
        }
      });
}

template <class Real>
void Patches<Real>::unload(Grid& grid, RowLocks& locks) {
  for (const Patch<Real>& patch : std::span(patches_).first(in_use_)) {
    for_each_piece(
        patch, grid.side(), [&](int y) { return locks.lock_band_of(y); },
        [&](std::complex<Real>* cells, int x, int y, int count) {
          // Where the grid has no cell, only padding has been added.
          if (auto* to = x < grid.side() ? grid.cell<Real>(x, y) : nullptr) {
            for (int i = 0; i < count; ++i) to[i] += cells[i];
          }
          std::fill_n(cells, count, std::complex<Real>());
        });
  }
  release();
}

template <class Real>
void Patches<Real>::release() {
  for (Patch<Real>& patch : std::span(patches_).first(in_use_)) {
    for (int row = patch.rows.begin; row < patch.rows.end; ++row) patch.columns[row] = {};
    patch.rows = {};
  }
  in_use_ = 0;
  by_region_.clear();
}

template <class Real>
void Patches<Real>::discard() {
  std::fill_n(cells_.data(), in_use_ * patch_cells_, std::complex<Real>());
  release();
}

template class Patches<float>;
template class Patches<double>;

}  // namespace fringe::streaming
