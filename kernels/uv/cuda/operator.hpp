// What the CUDA gridders and degridders share: a batch's copy on the device, and its transfers.
#pragma once

#include <optional>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/cuda/packed_tiles.hpp"

namespace fringe::uv::cuda {

static_assert(sizeof(Place) == sizeof(Footprint) && sizeof(Beams) == sizeof(BeamPair));

template <class Real>
gpu::Array<Pair<Real>> device_copy(const Buffer<Complex>& taps, std::string_view purpose) {
  gpu::Array<Pair<Real>> copy(taps.size(), purpose);
  copy.upload(std::vector<std::complex<Real>>(taps.begin(), taps.end()).data());
  return copy;
}

template <class Real>
struct DeviceBatch {
  explicit DeviceBatch(const Geometry& geometry)
      : tiles(covered_tiles(geometry), geometry.grid_side),
        taps(device_copy<Real>(geometry.kernels->taps, "the kernel table")),
        values(geometry.footprints.size(), "the visibilities of one --batch"),
        places(geometry.footprints.size(), "the footprints of one --batch") {
    places.upload(geometry.footprints.data());
    Corner low{geometry.grid_side, geometry.grid_side};
    Corner high{0, 0};
    for (const Corner& tile : tiles.corners()) {
      low = {std::min(low.x, tile.x), std::min(low.y, tile.y)};
      high = {std::max(high.x, tile.x + tile_side), std::max(high.y, tile.y + tile_side)};
    }
    const std::size_t width = std::max(high.x - low.x, 0);
    cells = {width * (std::max(high.y - low.y, 0) + max_patch), "the box of grid round the data"};
    view = {.window = {cells.data(), low, width},
            .taps = taps.data(),
            .kernels = taps.size() / geometry.kernels->taps_per_kernel(),
            .support = geometry.kernels->support,
            .count = values.size(),
            .values = values.data(),
            .places = places.data()};
  }

  PackedTiles<Real> tiles;
  gpu::Array<Pair<Real>> taps;
  gpu::Array<Pair<double>> values;
  gpu::Array<Place> places;
  gpu::Array<Pair<Real>> cells;
  Batch<Real> view;
};

// What a strategy may leave as it is. A strategy is made from the geometry and the settings, and
// has grid() or degrid(), which start its kernels.
struct StrategyDefaults {
  static constexpr bool applies_beams = false;
  std::optional<double> executed_flops{};
};

template <class Interface, class Real, class Strategy>
class DeviceOperator : public Interface {
 public:
  GridStorage storage() const override { return GridStorage::tiled; }
  bool applies_beams() const override { return Strategy::applies_beams; }
  std::optional<double> executed_flops() const override { return strategy_.value().executed_flops; }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    strategy_.reset();
    batch_.emplace(geometry);
    strategy_.emplace(geometry, settings);
  }

 protected:
  std::optional<DeviceBatch<Real>> batch_;
  std::optional<Strategy> strategy_;
};

template <template <class> class Strategy>
struct OnDevice {
  template <class Real>
  struct Gridding final : DeviceOperator<Gridder, Real, Strategy<Real>> {
    void run(std::span<const Complex> values, Grid& grid) override {
      DeviceBatch<Real>& batch = this->batch_.value();
      batch.values.upload(values.data());
      gpu::timed([&] { this->strategy_.value().grid(batch.view); });
      SimpleKernels<Real>::take_tiles(batch.view.window, batch.tiles.device_corners(),
                                      batch.tiles.size(), batch.tiles.device_cells());
      batch.tiles.add_to(grid);
    }
  };

  template <class Real>
  struct Degridding final : DeviceOperator<Degridder, Real, Strategy<Real>> {
    void run(const Grid& grid, std::span<Complex> values) override {
      DeviceBatch<Real>& batch = this->batch_.value();
      batch.tiles.upload(grid);
      SimpleKernels<Real>::put_tiles(batch.view.window, batch.tiles.device_corners(),
                                     batch.tiles.size(), batch.tiles.device_cells());
      gpu::timed([&] { this->strategy_.value().degrid(batch.view); });
      batch.values.download(values.data());
    }
  };

  // The host's threads sort, and copy tiles.
  static void add_gridder(Registry& registry, VariantInfo info) {
    info.threaded = true;
    info.backend = "cuda";
    registry.add(gridder<Gridding>(std::move(info)));
  }
  static void add_degridder(Registry& registry, VariantInfo info) {
    info.threaded = true;
    info.backend = "cuda";
    registry.add(degridder<Degridding>(std::move(info)));
  }
};

}  // namespace fringe::uv::cuda
