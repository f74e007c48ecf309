// A batch of visibilities as the device sees it, and the kernels that work on one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/cuda/pair.hpp"

namespace fringe::uv::cuda {

using gpu::Pair;

constexpr int tile_side = 32;
constexpr int tile_cells = tile_side * tile_side;
// Larger kernels are cut into patches of at most this side, each a job of its own.
constexpr int max_patch = 16;

// Laid out like Footprint and BeamPair, whose header is too heavy for device code.
struct Place {
  std::int32_t x, y;
  std::uint32_t kernel;
};
struct Beams {
  std::uint32_t first, second;
};

struct Corner {
  std::int32_t x, y;
};

// Some of a sorted list, for one block.
struct Task {
  std::uint32_t begin, end;
  std::uint32_t first_kernel = 0;
};

// A dense box of whole tiles round all footprints, with max_patch spare rows below.
template <class Real>
struct Window {
  Pair<Real>* cells = nullptr;
  Corner corner{};
  std::size_t stride = 0;

  constexpr Pair<Real>* at(int x, int y) const {
    return cells + (y - corner.y) * stride + (x - corner.x);
  }
};

template <class Real>
struct Batch {
  Window<Real> window;
  const Pair<Real>* taps = nullptr;
  std::size_t kernels = 0;
  int support = 0;
  std::size_t count = 0;
  Pair<double>* values = nullptr;
  const Place* places = nullptr;
};

// Visibilities in groups that share a corner and both A-kernels.
template <class Real>
struct Groups {
  static constexpr unsigned per_block = 32;

  const std::uint32_t* order = nullptr;
  const std::uint32_t* starts = nullptr;  // In `order`. One more than there are groups.
  std::size_t count = 0;
  const Beams* beams = nullptr;  // Null without A-kernels.
  const Pair<Real>* beam_taps = nullptr;
};

// Consecutive visibilities of `order` with one corner and one kernel.
struct alignas(16) Entry {
  static constexpr unsigned max_count = 8;
  static constexpr unsigned jump = 255;

  std::uint32_t first;
  // From the lowest bits: 16 for the kernel within its slice; 8 for the rows down from the entry
  // before, or `jump`; 8 for the count.
  std::uint32_t code;
  Corner corner;
};

// Entries sorted by slice of the kernel table, then by column, then by row.
struct Columns {
  const std::uint32_t* order = nullptr;
  const Entry* entries = nullptr;
  const Task* tasks = nullptr;
  std::size_t task_count = 0;
  int patch = 0;  // 8, 15 or 16.
  unsigned slice_kernels = 0;
  unsigned turn = 0;  // The entries that a warp takes at a time.
  int warps = 0;      // In a block, if the registers allow.
};

// simple.cu
template <class Real>
struct SimpleKernels {
  // Taking a tile leaves zeros in the window.
  static void take_tiles(Window<Real> window, const Corner* tiles, std::size_t count,
                         Pair<Real>* packed);
  static void put_tiles(Window<Real> window, const Corner* tiles, std::size_t count,
                        Pair<Real>* packed);
  static void grid_with_atomics(const Batch<Real>& batch);
  static void grid_along_tracks(const Batch<Real>& batch, unsigned per_block);
  // The corners of a task lie in one tile.
  static void grid_in_tiles(const Batch<Real>& batch, const std::uint32_t* order, const Task* tasks,
                            std::size_t task_count);
  static void degrid_directly(const Batch<Real>& batch);
};

// aw.cu
template <class Real>
struct GroupKernels {
  static constexpr std::size_t shared_bytes(int support) {
    return 3 * sizeof(Pair<Real>) * support * support;
  }
  static void grid(const Batch<Real>& batch, const Groups<Real>& groups);
  static void degrid(const Batch<Real>& batch, const Groups<Real>& groups);
};

// columns.cu
template <class Real>
struct ColumnKernels {
  static void grid(const Batch<Real>& batch, const Columns& columns);
  static void degrid(const Batch<Real>& batch, const Columns& columns);
};

}  // namespace fringe::uv::cuda
