// What gridders and degridders know before they see any value: where each visibility lands, and
// with which kernel.
#pragma once

#include <cstdint>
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

// A-kernels, stored as [antenna][time][frequency][j][i]. Each axis ascends.
struct BeamTable {
  int support = 1;
  std::vector<std::int64_t> antennas;
  std::vector<double> time_mjd;
  std::vector<double> frequency_hz;
  Buffer<Complex> taps;

  std::size_t size() const { return antennas.size() * time_mjd.size() * frequency_hz.size(); }
  const Complex* kernel(std::size_t index) const { return taps.data() + index * support * support; }
};

// Where one visibility lands. It lies wholly inside the grid.
struct Footprint {
  std::int32_t x;  // Its lowest column and row.
  std::int32_t y;
  std::uint32_t kernel;  // For KernelTable::kernel().
};

// The A-kernels of one visibility, for BeamTable::kernel().
struct BeamPair {
  std::uint32_t first;
  std::uint32_t second;
  bool operator==(const BeamPair&) const = default;
};

// Consecutive channels of one baseline at one time.
struct Row {
  double u_m, v_m, w_m;   // After mirroring.
  std::uint32_t first;    // In Geometry::footprints.
  std::uint32_t count;    // At least 1.
  std::uint32_t channel;  // The first's, in Geometry::frequency_hz.
  std::uint32_t baseline : 31;
  std::uint32_t mirrored : 1;  // The file has it on the other half of the plane.
};

// Everything about a batch of visibilities except their values. What it refers to stays valid until
// the next prepare().
struct Geometry {
  int grid_side = 0;
  std::span<const Footprint> footprints;  // Fewer than 2^32, in the order of the file.
  const KernelTable* kernels = nullptr;

  // Only in Aw-projection, where a visibility's kernel is conv(conv(first, second), its w-kernel).
  // conv is the linear convolution, cut to support × support from the index (support - 1) / 2.
  const BeamTable* beams = nullptr;  // Of the same support as `kernels`.
  std::span<const BeamPair> beam_pairs{};

  // What the footprints were computed from, in the same order. A batch may come without.
  std::span<const Row> rows{};
  std::span<const double> frequency_hz{};
  double lambda = 0;
};

// What gridders and degridders have in common.
class GridOperator : public Variant {
 public:
  // The storage of the grid that run() receives. Every tile under a footprint exists.
  virtual GridStorage storage() const { return GridStorage::dense; }

  // Whether it uses Geometry::beams itself. If not, it is given Aw-projection as small batches of
  // kernels that are convolved already, and its prepare() then counts as kernel time.
  virtual bool applies_beams() const { return false; }

  // Starts a batch. Timed apart, as preparation.
  virtual void prepare(const Geometry& geometry, const Settings& settings) = 0;

  // The flops in the last run(), padding excluded, if they are not 8 · support² a visibility.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }

  // What else the record should say of the last run().
  virtual std::vector<Counter> counters() const { return {}; }
};

// Completes `info` for a variant of `kernel` that is a template over float and double.
// It is static because GCC 12 would otherwise link two files' private templates of one name as one.
template <template <class Real> class Implementation>
static VariantInfo in_both_precisions(const char* kernel, VariantInfo info) {
  info.kernel = kernel;
  info.precisions = {"f64", "f32"};
  info.create = [](const Settings& settings) -> std::unique_ptr<Variant> {
    if (settings.text("precision") == "f32") return std::make_unique<Implementation<float>>();
    return std::make_unique<Implementation<double>>();
  };
  return info;
}

}  // namespace fringe
