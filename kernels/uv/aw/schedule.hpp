// The order in which the on-the-fly variants visit the visibilities, made from coordinates alone.
//
// A task lies in one tile, and goes to one thread. It is a list of batches. A batch makes a few
// dozen products of A-kernels that are needed close together, and then visits its cells. A cell has
// one convolution for each product that lands there, and a convolution has its visibilities.
#pragma once

#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"
#include "kernels/uv/aw/window.hpp"

namespace fringe::uv {

// Each list is in the order of use, and each count says how much of the next list belongs to it.
struct AwTask {
  static constexpr int max_tile = 1024;
  static constexpr int max_products = 4096;
  static constexpr std::size_t max_batch_entries = 8192;

  struct Batch {
    std::uint32_t pairs, cells, convolutions, entries;
  };
  struct Cell {
    std::uint16_t x, y;  // From the task's left and top.
    std::uint16_t convolutions;
  };
  struct Convolution {
    std::uint16_t product;  // Within the batch, numbered in the order of first use.
    std::uint16_t entries;
  };
  struct Entry {
    std::uint32_t visibility, kernel;
  };

  Corners corners;
  std::vector<Batch> batches;
  std::vector<BeamPair> pairs;
  std::vector<Cell> cells;
  std::vector<Convolution> convolutions;
  std::vector<Entry> entries;
};

struct AwScheduleOptions {
  int tile;      // A power of two.
  int products;  // The most in a batch.
  std::size_t threads;
};

// The largest tasks come first. Without beams, all visibilities count as having one pair. Throws
// InputError if memory is short.
std::vector<AwTask> make_aw_schedule(const Geometry& geometry, const AwScheduleOptions& options);

}  // namespace fringe::uv
