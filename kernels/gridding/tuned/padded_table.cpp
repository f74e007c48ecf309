#include "kernels/gridding/tuned/padded_table.hpp"

#include <limits>

#include "fringe/error.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {

TapLayout::TapLayout(int support, int lanes, std::size_t real_bytes, int width, int height)
    : block_width(width),
      block_height(height),
      rows(support + height - 1),
      line((support + lanes - 1) / lanes * lanes) {
  // An odd number of cache lines, so that the same rows of all kernels spread over the cache's sets.
  const auto per_cache_line = static_cast<std::uint32_t>(64 / real_bytes);
  const std::uint32_t least = 2 * line * rows + block_width - 1;
  kernel_stride = ((least + per_cache_line - 1) / per_cache_line | 1U) * per_cache_line;
  lead = kernel_stride - 2 * line * support;
}

template <class Real>
PaddedTable<Real>::PaddedTable(const KernelTable& kernels, const std::vector<std::uint32_t>& planes,
                               const TapLayout& layout)
    : layout_(layout),
      plane_size_(kernels.kernels_per_plane() * layout.kernel_stride),
      position_(kernels.plane_w.size()) {
  if (plane_size_ > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError("a padded w-plane is beyond the limit of 2^32 numbers");
  }
  // The rows below a kernel are the zeros in front of the next, so the last needs some too.
  const std::size_t size = planes.size() * plane_size_ + layout.lead;
  require_memory(static_cast<double>(size) * sizeof(Real), "the padded kernel table");
  taps_.resize(size);
  parallel_for(planes.size(), [&](std::size_t index) {
    position_[planes[index]] = static_cast<std::uint32_t>(index);
    const Complex* from = kernels.kernel(planes[index] * kernels.kernels_per_plane());
    for (std::uint32_t kernel = 0; kernel < kernels.kernels_per_plane(); ++kernel) {
      Real* to = &taps_[index * plane_size_ + layout.offset(kernel, 0, 0)];
      for (int row = 0; row < kernels.support; ++row, to += std::size_t{2} * layout.line) {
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
