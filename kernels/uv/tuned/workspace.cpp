#include "kernels/uv/tuned/workspace.hpp"

namespace fringe::uv {

template <class Real>
Workspace<Real>::Workspace(const Shape& shape, const SliceLoops<Real>& loops)
    : shape_(shape),
      cells_(std::size_t{2} * shape.cell_line * shape.slot_rows * shape.slots),
      entries_(2 * (Shape::max_chunk + Chunk::spare_entries)) {
  for (const Slice& slice : shape.taps.slices) {
    const bool whole_rows = slice.columns * shape.loops.lanes == shape.taps.width;
    loops_.push_back(loops.find({slice.rows, slice.columns, whole_rows, slice.has_edge}));
  }
}

template <class Real>
Real* Workspace<Real>::cleared_entries(const Chunk& chunk) {
  std::fill_n(entries_.data(), 2 * (chunk.entry_taps.size() + Chunk::spare_entries), Real{0});
  return entries_.data();
}

template <class Real>
void Workspace<Real>::convolve(const Chunk& chunk, const Chunk& next, TapSource<Real>& taps,
                               const ComingValues& coming) {
  const TapLayout& layout = shape_.taps;
  const Real* band = taps.band_for(chunk);
  const std::size_t steps = chunk.groups.size();
  SliceArgs<Real> args{.classes = chunk.classes.data(),
                       .class_count = chunk.classes.size(),
                       .strips = chunk.strips.data(),
                       .strip_count = chunk.strips.size(),
                       .groups = chunk.groups.data(),
                       .entry_taps = chunk.entry_taps.data(),
                       .entry_values = entries_.data(),
                       .tap_line = layout.imaginary,
                       .tap_row = layout.row_stride,
                       .cell_line = shape_.cell_line};
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    const Slice& slice = layout.slices[index];
    args.taps = band + slice.taps;
    args.cells =
        &cells_[std::size_t{2} * shape_.cell_line * slice.row + slice.column * shape_.loops.lanes];

    const Slice& then = layout.slices[(index + 1) % loops_.size()];
    const Chunk& user = index + 1 == loops_.size() ? next : chunk;
    const Real* rows = taps.address_of(user) + layout.lead + then.fetch_from +
                       std::size_t{layout.plane_stride} * (user.first_plane - user.base_plane);
    const std::size_t piece = then.fetch_count * sizeof(Real);
    const std::size_t bytes = piece * (user.last_plane - user.first_plane + 1);
    args.next_taps = {reinterpret_cast<const char*>(rows),
                      std::min((bytes + steps - 1) / steps, NextTaps::max_step), piece,
                      layout.plane_stride * sizeof(Real)};
    if (!shape_.loops.sliding_window) {
      // Values come evenly, unless that would be more than a line a step.
      const std::size_t lines = std::min(coming.lines.size() / loops_.size(), steps);
      args.next_values = {static_cast<const char*>(coming.values), coming.value_bytes,
                          coming.lines.data() + index * lines,
                          (lines << NextValues::fraction_bits) / steps};
    }
    loops_[index](args);
  }
}

template class Workspace<float>;
template class Workspace<double>;

}  // namespace fringe::uv
