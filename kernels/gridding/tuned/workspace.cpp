#include "kernels/gridding/tuned/workspace.hpp"

namespace fringe::gridding {
namespace {

int divide_up(int count, int size) { return (count + size - 1) / size; }

}  // namespace

template <class Real>
Workspace<Real>::Workspace(const Shape& shape, const Passes<Real>& passes)
    : shape_(shape),

      cells_(std::size_t{2} * shape.cell_line * shape.slot_rows * shape.slots),
      entries_(2 * (Shape::max_chunk + Chunk::spare_entries)) {
  const auto rows = static_cast<int>(shape.taps.rows);
  const int vectors = static_cast<int>(shape.taps.line) / passes.lanes;
  // As few passes as the registers allow, and of nearly equal size.
  const auto down_for = [&](int across) {
    return divide_up(rows, std::max(1, shape.vectors / divide_up(vectors, across)));
  };
  // The cache lines that a typical strip moves, and what its entries lose to each pass.
  const auto cost = [&](int across) {
    return (rows + 4 * down_for(across)) * (vectors + across) + 6 * across * down_for(across);
  };
  int across = divide_up(vectors, passes.max_columns);
  for (int other = across + 1; passes.slides && other <= vectors; ++other) {
    if (cost(other) < cost(across)) across = other;
  }
  const int down = passes.slides || across == 1 ? down_for(across) : rows;
  across_ = across;
  for (int j = 0; j < down; ++j) {
    for (int i = 0; i < across; ++i) {
      const int row = rows * j / down;
      const int vector = vectors * i / across;
      const int height = rows * (j + 1) / down - row;
      slices_.push_back({static_cast<std::size_t>(row), static_cast<std::size_t>(height),
                         static_cast<std::size_t>(vector) * passes.lanes,
                         passes.find(height, vectors * (i + 1) / across - vector, across == 1)});
    }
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
  const std::size_t lines = std::min(coming.lines.size() / slices_.size(), steps);
  for (std::size_t index = 0; index < slices_.size(); ++index) {
    const Slice& slice = slices_[index];
    // The passes over some rows each fetch a share of the next rows.
    const Slice& then = slices_[(index + across_) % slices_.size()];
    const Chunk& user = index + across_ >= slices_.size() ? next : chunk;
    const std::size_t share = then.height * layout.row_stride / across_;
    const Real* rows = taps.address_of(user) + layout.lead + layout.row_stride * then.row +
                       index % across_ * share +
                       std::size_t{layout.plane_stride} * (user.first_plane - user.base_plane);
    const std::size_t piece = share * sizeof(Real);
    const std::size_t bytes = piece * (user.last_plane - user.first_plane + 1);
    slice.pass({.groups = chunk.groups.data(),
                .group_count = chunk.groups.size(),
                .strips = chunk.strips.data(),
                .strip_count = chunk.strips.size(),
                .runs = chunk.runs.data(),
                .entry_taps = chunk.entry_taps.data(),
                .entry_values = entries_.data(),
                .taps = band + layout.row_stride * slice.row + slice.column,
                .tap_line = layout.line,
                .tap_row = layout.row_stride,
                .cells = &cells_[std::size_t{2} * shape_.cell_line * slice.row + slice.column],
                .cell_line = shape_.cell_line,
                .ahead = {.taps = reinterpret_cast<const char*>(rows),
                          .tap_step = std::min<std::size_t>((bytes + steps - 1) / steps,
                                                            Prefetches::max_tap_step),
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

}  // namespace fringe::gridding
