#include "kernels/uv/tuned/workspace.hpp"

namespace fringe::uv {

template <class Real>
Workspace<Real>::Workspace(const Shape& shape, const Passes<Real>& passes)
    : shape_(shape),
      lanes_(passes.lanes),

      cells_(std::size_t{2} * shape.cell_line * shape.slot_rows * shape.slots),
      entries_(2 * (Shape::max_chunk + Chunk::spare_entries)) {
  for (const Slice& slice : shape.taps.slices) {
    passes_.push_back(passes.find(
        {slice.rows, slice.columns, slice.columns * lanes_ == shape.taps.width, slice.has_edge}));
  }
}

template <class Real>
Real* Workspace<Real>::cleared_entries(const Chunk& chunk) {
  std::fill_n(entries_.data(), 2 * (chunk.entry_taps.size() + Chunk::spare_entries), Real{0});
  return entries_.data();
}

template <class Real>
void Workspace<Real>::run(const Chunk& chunk, const Chunk& next, TapSource<Real>& taps,
                          const ComingValues& coming) {
  const TapLayout& layout = shape_.taps;
  const Real* band = taps.band_for(chunk);
  const std::size_t steps = chunk.runs.size();
  // Values come evenly, unless that would be more than a line a step.
  const std::size_t lines = std::min(coming.lines.size() / passes_.size(), steps);
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Slice& slice = layout.slices[index];
    const Slice& then = layout.slices[(index + 1) % passes_.size()];
    const Chunk& user = index + 1 == passes_.size() ? next : chunk;
    const Real* rows = taps.address_of(user) + layout.lead + then.fetch_from +
                       std::size_t{layout.plane_stride} * (user.first_plane - user.base_plane);
    const std::size_t piece = then.fetch_count * sizeof(Real);
    const std::size_t bytes = piece * (user.last_plane - user.first_plane + 1);
    passes_[index](
        {.groups = chunk.groups.data(),
         .group_count = chunk.groups.size(),
         .strips = chunk.strips.data(),
         .strip_count = chunk.strips.size(),
         .runs = chunk.runs.data(),
         .entry_taps = chunk.entry_taps.data(),
         .entry_values = entries_.data(),
         .taps = band + slice.taps,
         .tap_line = layout.imaginary,
         .tap_row = layout.row_stride,
         .cells = &cells_[std::size_t{2} * shape_.cell_line * slice.row + slice.column * lanes_],
         .cell_line = shape_.cell_line,

         .ahead = {.taps = reinterpret_cast<const char*>(rows),
                   .tap_step =
                       std::min<std::size_t>((bytes + steps - 1) / steps, Prefetches::max_tap_step),
                   .piece = piece,
                   .plane_stride = layout.plane_stride * sizeof(Real),
                   .values = static_cast<const char*>(coming.values),
                   .value_bytes = coming.value_bytes,
                   .lines = coming.lines.data() + index * lines,
                   .line_step = (lines << Prefetches::fraction_bits) / steps}});
  }
}

template class Workspace<float>;
template class Workspace<double>;

}  // namespace fringe::uv
