// How a kernel table lies in memory, so that the taps of one slice are contiguous.
#pragma once

#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"
#include "kernels/uv/tuned/inner_loops.hpp"

namespace fringe::uv {

// The part of every footprint whose cells the registers hold at once.
struct Slice {
  std::uint32_t row;
  std::uint32_t rows;
  std::uint32_t column;  // In vectors.
  std::uint32_t columns;
  bool has_edge;       // See SliceShape.
  std::uint32_t taps;  // Where it starts, from the start of a kernel.
  // What to prefetch for it, from the start of a plane's first kernel.
  std::uint32_t fetch_from;
  std::uint32_t fetch_count;
};

// Offsets count reals, and rows are padded with zeros to whole vectors.
//
// For a sliding window, the order is [plane][slice][kernel][row][column], with each vector of real
// parts followed by its imaginary parts. An edge comes last.
//
// Otherwise it is [plane][row][kernel], with a whole line of real parts and then one of
// imaginary parts, and each plane has rows of zeros in front. Starting to read a kernel earlier
// then moves it right or down, so a small block of cells can share one group.
struct TapLayout {
  // A slice has at most `vectors` of cells. Throws InputError if a plane is too large.
  TapLayout(const KernelTable& kernels, const LoopTraits& loops, int vectors, int wanted_width,
            int wanted_height);

  // Reals in a table of so many planes. The rows below one are the zeros in front of the next, so
  // the last needs some too.
  std::size_t size(std::size_t planes) const { return planes * plane_stride + lead; }
  std::uint32_t offset(std::uint32_t kernel) const {
    return lead + kernel / kernels_per_plane * plane_stride +
           kernel % kernels_per_plane * kernel_stride;
  }

  std::uint32_t support;
  std::uint32_t kernels_per_plane;
  std::uint32_t width;        // Of a padded row.
  std::uint32_t block_width;  // 1 where the rows have no padding to shift into.
  std::uint32_t block_height;
  std::uint32_t rows;  // That a group covers.
  std::vector<Slice> slices;
  std::vector<std::uint32_t> places;  // Of each tap's real part, from the start of its kernel.
  std::uint32_t imaginary = 0;        // From a real part to its imaginary part.
  std::uint32_t kernel_stride = 0;
  std::uint32_t row_stride = 0;  // Not for a sliding window.
  std::uint32_t lead = 0;
  std::uint32_t plane_stride = 0;
};

}  // namespace fringe::uv
