#include "kernels/gridding/tuned/padded_table.hpp"

#include <limits>

#include "fringe/error.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {

TapLayout::TapLayout(const KernelTable& kernels, int lanes, int width, int height)
    : block_width(width),
      block_height(height),
      rows(kernels.support + height - 1),
      line((kernels.support + lanes - 1) / lanes * lanes) {
  // Whole cache lines of zeros, which keep the rows from starting in the same cache set.
  constexpr std::uint32_t gap = 16;
  const std::size_t stride = (kernels.kernels_per_plane() * 2 * line + 2 * gap - 1) / gap * gap;
  if (stride * (rows + height) > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError("a padded w-plane is beyond the limit of 2^32 numbers");
  }
  row_stride = static_cast<std::uint32_t>(stride);
  lead = (block_height - 1) * row_stride + gap;
  plane_stride = rows * row_stride;
}

template <class Real>
PaddedTable<Real>::PaddedTable(const KernelTable& kernels, const std::vector<std::uint32_t>& planes,
                               const TapLayout& layout)
    : layout_(layout), position_(kernels.plane_w.size()) {
  // The rows below a plane are the zeros in front of the next, so the last needs some too.
  const std::size_t size = planes.size() * layout.plane_stride + layout.lead;
  require_memory(static_cast<double>(size) * sizeof(Real), "the padded kernel table");
  taps_.resize(size);
  parallel_for(planes.size(), [&](std::size_t index) {
    position_[planes[index]] = static_cast<std::uint32_t>(index);
    const Complex* from = kernels.kernel(planes[index] * kernels.kernels_per_plane());
    for (std::uint32_t kernel = 0; kernel < kernels.kernels_per_plane(); ++kernel) {
      Real* to = &taps_[index * layout.plane_stride + layout.offset(kernel, 0, 0)];
      for (int row = 0; row < kernels.support; ++row, to += layout.row_stride) {
        for (int column = 0; column < kernels.support; ++column, ++from) {
          to[column] = static_cast<Real>(from->real());
          to[column + layout.line] = static_cast<Real>(from->imag());
        }
      }
    }
  });
}

template class PaddedTable<float>;
template class PaddedTable<double>;

}  // namespace fringe::gridding
