// The order in which a tuned variant takes the visibilities, and its division into tasks.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/uv/tuned/shape.hpp"

namespace fringe::uv {

// Consecutive visibilities of one bucket, which is a tile and a band. Tracks are smooth, so sorting
// these is far cheaper than sorting visibilities.
struct Stretch {
  std::uint16_t column;  // Of the tile that holds a footprint's first cell.
  std::uint16_t line;
  std::uint32_t band;
  std::uint32_t label;
  std::uint32_t row;  // In Geometry::rows, the one that holds `first`.
  std::uint32_t first;
  std::uint32_t count;

  std::uint32_t tile() const { return std::uint32_t{line} << 16 | column; }
};

enum class Order {
  stored,
  baseline,  // And within one by bucket.
  plane,     // By band, and within one as stored.
  buckets,   // Tiles row by row.
  curve,     // Tiles along a Hilbert curve.
};

// Keeps visibilities apart, such as those of different threads. It gets a stretch whose `row` is
// valid if the geometry has rows, and is called from several threads.
using Labeller = std::function<std::uint32_t(const Stretch&)>;

// Stretches of one label that a thread takes together. Their tiles fit into its slots.
using Task = std::span<const Stretch>;

// In the order of the file. Without a labeller every label is 0.
Buffer<Stretch> find_stretches(const Geometry& geometry, const Shape& shape,
                               const Labeller& labeller);

// The position of a point along the Hilbert curve through a square of 2^bits.
std::uint32_t hilbert_index(std::uint32_t x, std::uint32_t y, int bits);

class Buckets {
 public:
  // Sorted by label first.
  Buckets(const Geometry& geometry, const Shape& shape, Order order, const Labeller& labeller = {});

  const std::vector<Task>& tasks() const { return tasks_; }
  // The planes of the bands in use, ascending.
  const std::vector<std::uint32_t>& planes() const { return planes_; }

 private:
  Buffer<Stretch> stretches_;
  std::vector<Task> tasks_;
  std::vector<std::uint32_t> planes_;
};

}  // namespace fringe::uv
