// The interface of a gridding variant. For each visibility it computes
//
//   grid[y + j][x + i] += conj(kernel[j][i]) * value      for 0 <= i, j < support
//
// Positions, weights and mirroring are settled before a variant sees the data.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fringe/grid.hpp"
#include "fringe/registry.hpp"

namespace fringe {

// Convolution kernels, stored as [plane][sub_y][sub_x][j][i].
struct KernelTable {
  static constexpr int max_support = 255;
  static constexpr int max_oversampling = 128;

  int support = 1;
  int oversampling = 1;
  std::vector<double> plane_w;  // In wavelengths, ascending.
  Buffer<Complex> taps;

  std::size_t kernels_per_plane() const {
    return static_cast<std::size_t>(oversampling) * oversampling;
  }
  std::size_t taps_per_kernel() const { return static_cast<std::size_t>(support) * support; }
  const Complex* kernel(std::size_t index) const { return taps.data() + index * taps_per_kernel(); }
};

// Where one visibility lands. It lies wholly inside the grid.
struct Footprint {
  std::int32_t x;  // Its lowest column and row.
  std::int32_t y;
  std::uint32_t kernel;  // For KernelTable::kernel().
};

// Everything about a batch of visibilities except their values. What it refers to stays valid until
// the next prepare().
struct Geometry {
  int grid_side = 0;
  std::span<const Footprint> footprints;  // Fewer than 2^32, in the order of the file.
  const KernelTable* kernels = nullptr;
};

class Gridder : public Variant {
 public:
  // The storage of the grid that run() receives. Every tile under a footprint exists.
  virtual GridStorage storage() const { return GridStorage::dense; }

  // Starts a batch. Timed apart, as preparation.
  virtual void prepare(const Geometry& geometry, const Settings& settings) = 0;

  // Adds the batch to `grid`. values[n] belongs to footprints[n]. It may be called many times after
  // one prepare(), each time with other values.
  virtual void run(std::span<const Complex> values, Grid& grid) = 0;

  // The flops in one run(), padding excluded, if they are not 8 · support² a visibility.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }

  // If run() brings the values into an order of its own: a function that does only that.
  virtual std::function<void(std::span<const Complex>)> gather_stage() { return nullptr; }
};

// Describes a gridder that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
VariantInfo gridder(VariantInfo info) {
  info.kernel = "gridding";
  info.precisions = {"f64", "f32"};
  info.create = [](const Settings& settings) -> std::unique_ptr<Variant> {
    if (settings.text("precision") == "f32") return std::make_unique<Implementation<float>>();
    return std::make_unique<Implementation<double>>();
  };
  return info;
}

}  // namespace fringe
