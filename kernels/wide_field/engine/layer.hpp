// The grid at one w, held as strips of a vector of columns, and its way to and from the image.
// Strips that no patch touches take no memory and no time, and such blocks of a strip's rows are
// neither cleared nor read.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "kernels/common/long_transform_plan.hpp"
#include "kernels/wide_field/engine/loops.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

// What an image must be multiplied by, because of the windows.
struct Correction {
  std::function<double(double cycles_per_cell)> along_axis;
  std::vector<double> polynomial{1};  // As in LayerView.
};

// A patch's first cell. Cell 0 is u = 0 or v = 0, and the grid repeats itself.
struct Corner {
  std::int64_t u;
  std::int64_t v;
};

template <class Real>
class PatchMemory {
 public:
  explicit PatchMemory(int side)
      : side_(side), cells_(std::size_t{2} * (side + max_lanes) * side + max_lanes) {}

  Patch<Real> patch() { return {cells_.data() + max_lanes, side_, side_ + max_lanes}; }
  // Layer::add() needs zeros in the padding, and Layer::read() leaves other values there.
  void clear() { std::ranges::fill(cells_, 0); }

 private:
  int side_;
  Buffer<Real> cells_;
};

template <class Real>
class Layer {
 public:
  Layer(const Field& field, int grid_width, int grid_height, const Correction& correction, Isa isa);

  // Makes room for patches of `side` at these corners. REQUIRES: there is at least one.
  void begin(double w, std::span<const Corner> corners, int side);

  // Inverting is clear(), add() from any threads, and to_image().
  void clear();
  void add(const Patch<Real>& patch, Corner corner);
  void to_image(std::span<Real> image, bool adds);

  // Predicting is from_image(), and read() from any threads.
  void from_image(std::span<const Real> image);
  void read(Corner corner, const Patch<Real>& patch) const;

  // In the long transforms, by the usual count of 5 n log2(n).
  double flops() const;

 private:
  struct Transform {
    Transform(int length, int pixels);

    LongTransformPlan<Real> tables;
    std::vector<std::int32_t> positions;
    AxisTransform<Real> plan;
  };
  struct Thread {
    Buffer<Real> line, inputs, factors;
  };

  std::size_t strip_of(std::int64_t u) const;
  void find_used_blocks(std::span<const Corner> corners, int side, std::size_t stride);
  // Of an occupied strip.
  InputSpan rows_of(std::size_t strip) const {
    return {rows_.first, rows_.count, &used_[strip * blocks_]};
  }
  int rows_together() const { return (view_.w == 0 ? 2 : 1) * loops_.lanes; }
  LayerScratch<Real> scratch();
  template <class Move>
  void for_strips(const Patch<Real>& patch, Corner corner, const Move& move) const;

  LayerLoops<Real> loops_;
  Transform along_u_, along_v_;
  std::vector<double> l_squared_, m_squared_;
  std::vector<Real> h_x_, h_y_, polynomial_;
  LayerView<Real> view_;
  InputSpan rows_{};
  std::size_t blocks_ = 0;  // Of rows, in a strip.
  Buffer<bool> used_;
  Buffer<Real> cells_;
  std::vector<Real*> strips_;
  std::vector<Real*> occupied_;
  mutable std::vector<std::mutex> locks_;
  std::vector<Thread> threads_;
};

}  // namespace fringe::wide_field
