// The kernel table in the form that the inner loops read.
#pragma once

#include <vector>

#include "fringe/gridding.hpp"

namespace fringe::gridding {

// The order is [plane][row][kernel], so that a row of all kernels is contiguous. A kernel's row is
// a line of real parts and a line of imaginary parts, padded with zeros to whole vectors, and each
// plane has rows of zeros in front. Starting to read a kernel earlier therefore moves it right or
// down, so a small block of cells can share one run. Offsets count reals.
struct TapLayout {
  // REQUIRES: 1 <= block_width <= max_block_width().
  TapLayout(const KernelTable& kernels, int lanes, int block_width, int block_height);

  static int max_block_width(int support, int lanes) {
    return (lanes - support % lanes) % lanes + 1;
  }

  std::uint32_t offset(std::uint32_t kernel_in_plane, std::uint32_t right,
                       std::uint32_t down) const {
    return lead + kernel_in_plane * 2 * line - down * row_stride - right;
  }

  std::uint32_t block_width;
  std::uint32_t block_height;
  std::uint32_t rows;  // That a run covers.
  std::uint32_t line;
  std::uint32_t row_stride;
  std::uint32_t lead;
  std::uint32_t plane_stride;
};

template <class Real>
class PaddedTable {
 public:
  // Holds only `planes`.
  PaddedTable(const KernelTable& kernels, const std::vector<std::uint32_t>& planes,
              const TapLayout& layout);

  const TapLayout& layout() const { return layout_; }
  const Real* plane(std::uint32_t index) const {
    return &taps_[std::size_t{position_[index]} * layout_.plane_stride];
  }

 private:
  TapLayout layout_;
  std::vector<std::uint32_t> position_;
  Buffer<Real> taps_;
};

}  // namespace fringe::gridding
