// The conjugated kernels, in the working precision and in the order in which they are read.
#pragma once

#include <fmt/format.h>

#include <bit>

#include "kernels/streaming/engine/options.hpp"
#include "support/parallel.hpp"

namespace fringe::streaming {

// Rows are padded with zeros to whole vectors. Where that leaves room, the footprints that begin in
// one block of neighbouring cells share their vectors: one that begins further right reads its
// kernel from further left, where the zeros of the row before lie. Sizes are in cells.
template <class Real>
class TapTable {
 public:
  // With `by_rows`, a family's kernels are stored as [row][kernel][column].
  TapTable(int support, int vector_cells, bool by_rows)
      : support_(support),
        vector_cells_(vector_cells),
        width_(static_cast<std::size_t>(support + vector_cells - 1) / vector_cells * vector_cells),
        row_step_(by_rows ? family_size * width_ : width_),
        kernel_step_(by_rows ? width_ : support * width_) {}

  // Throws InputError if the copy does not fit in memory.
  void load(const KernelTable& table) {
    const std::size_t kernels = table.plane_w.size() * table.kernels_per_plane();
    const std::size_t families = (kernels + family_size - 1) / family_size;
    // A prefetch may look one row past the end.
    const std::size_t size = vector_cells_ + families * family_step() + 2 * row_step_;
    if (size > taps_.size()) {
      require_memory(static_cast<double>(size * sizeof(Cell)),
                     fmt::format("a copy of {} kernels of support {}", kernels, support_));
      taps_ = Buffer<Cell>(size);
    }
    parallel_for(families, [&](std::size_t family) {
      const std::size_t end = std::min(kernels, (family + 1) * family_size);
      for (std::size_t kernel = family * family_size; kernel < end; ++kernel) {
        const Complex* from = table.kernel(kernel);
        Cell* row = &taps_[family * family_step() + offset_of(kernel, 0)];
        for (int j = 0; j < support_; ++j, row += row_step_) {
          for (int i = 0; i < support_; ++i) row[i] = Cell(std::conj(*from++));
        }
      }
    });
  }

  int support() const { return support_; }
  int vector_cells() const { return vector_cells_; }
  // A power of two. Vectors as long as a cache line lose more by a shift than they gain.
  int block() const {
    return vector_cells_ * sizeof(Cell) < 64 ? std::bit_floor(width_ - support_ + 1) : 1;
  }
  std::size_t width() const { return width_; }
  std::size_t row_step() const { return row_step_; }

  const std::complex<Real>* family_of(std::uint32_t kernel) const {
    return &taps_[kernel / family_size * family_step()];
  }
  // From family_of(), for a footprint that begins `shift` cells into a block.
  std::size_t offset_of(std::size_t kernel, int shift) const {
    return kernel % family_size * kernel_step_ + vector_cells_ - shift;
  }
  const std::complex<Real>* kernel(std::uint32_t index) const {
    return family_of(index) + offset_of(index, 0);
  }

 private:
  using Cell = std::complex<Real>;

  std::size_t family_step() const { return family_size * width_ * support_; }

  int support_;
  int vector_cells_;
  std::size_t width_;
  std::size_t row_step_;
  std::size_t kernel_step_;
  Buffer<Cell> taps_;
};

}  // namespace fringe::streaming
