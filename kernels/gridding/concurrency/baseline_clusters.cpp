// Gives each thread clusters of baselines whose tracks lie close together. A tile that only one
// cluster reaches is written without a lock, and the rest go through private grids. Clusters hold
// equal numbers of visibilities, so the core is split among several. Loses because long tracks
// cross clusters, and because each cluster reads the kernel table again.
#include <bit>
#include <numeric>

#include "kernels/gridding/concurrency/thread_grids.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

// Orders the baselines along a Hilbert curve by their mean position, and cuts that into equal
// parts.
std::vector<std::uint32_t> cluster_baselines(const Geometry& geometry, std::uint32_t clusters) {
  struct Track {
    std::uint64_t x, y, count;
  };
  std::vector<Track> tracks;
  for (const Row& row : geometry.rows) {
    tracks.resize(std::max<std::size_t>(tracks.size(), row.baseline + 1));
    const Footprint& middle = geometry.footprints[row.first + row.count / 2];
    Track& track = tracks[row.baseline];
    track = {track.x + std::uint64_t{row.count} * middle.x,
             track.y + std::uint64_t{row.count} * middle.y, track.count + row.count};
  }
  std::vector<std::pair<std::uint32_t, std::uint32_t>> along;
  const int bits = std::bit_width(static_cast<unsigned>(geometry.grid_side - 1) / 2);
  for (std::uint32_t baseline = 0; baseline < tracks.size(); ++baseline) {
    const Track& track = tracks[baseline];
    if (track.count > 0)
      along.emplace_back(
          uv::hilbert_index(track.x / track.count / 2, track.y / track.count / 2, bits), baseline);
  }
  std::ranges::sort(along);
  std::vector<std::uint32_t> cluster_of(tracks.size());
  std::uint64_t before = 0;
  for (const auto& [position, baseline] : along) {
    cluster_of[baseline] = before * clusters / geometry.footprints.size();
    before += tracks[baseline].count;
  }
  return cluster_of;
}

template <class Real>
class Clusters final : public WithThreadGrids<Real> {
 public:
  explicit Clusters(const SchemeInputs<Real>& inputs)
      : WithThreadGrids<Real>(inputs),
        geometry_(inputs.geometry),
        shape_(inputs.shape),
        cluster_of_(cluster_baselines(geometry_, uv::shares_for_team())),
        per_side_((geometry_.grid_side + Grid::tile_side - 1) / Grid::tile_side),
        owners_(per_side_ * per_side_) {}

  uv::Labeller labeller() const override {
    return [this](const uv::Stretch& stretch) {
      return geometry_.rows.empty() ? 0 : cluster_of_[geometry_.rows[stretch.row].baseline];
    };
  }

  std::vector<uv::Phase> schedule(std::span<const uv::Task> tasks) override {
    for (const uv::Task& task : tasks) {
      for (std::size_t s = 0; s < task.size(); ++s) {
        if (s == 0 || task[s].tile() != task[s - 1].tile()) claim(task[s]);
      }
    }
    return {uv::each_label(tasks)};
  }

  void add(const uv::Patch<Real>& part, std::uint32_t label, Grid& grid) override {
    if (owners_[grid.tile_of(part.x, part.y)] != label + 1) return this->add_privately(part, grid);
    this->add_to(grid, part);
  }

 private:
  static constexpr std::uint32_t shared = ~0U;

  // Every tile of the grid that a footprint from the stretch's own tile could reach.
  void claim(const uv::Stretch& stretch) {
    const auto first = [&](std::size_t tile) { return tile * shape_.tile / Grid::tile_side; };
    const auto last = [&](std::size_t tile) {
      return std::min(((tile + 1) * shape_.tile + shape_.taps.support - 2) / Grid::tile_side,
                      per_side_ - 1);
    };
    for (std::size_t y = first(stretch.line); y <= last(stretch.line); ++y) {
      for (std::size_t x = first(stretch.column); x <= last(stretch.column); ++x) {
        std::uint32_t& owner = owners_[y * per_side_ + x];
        owner = owner == 0 || owner == stretch.label + 1 ? stretch.label + 1 : shared;
      }
    }
  }

  const Geometry& geometry_;
  const uv::Shape& shape_;
  std::vector<std::uint32_t> cluster_of_;
  std::size_t per_side_;
  Buffer<std::uint32_t> owners_;  // For each tile of the grid: its cluster plus 1, 0 or `shared`.
};

template <class Real>
using BaselineClusters = WithScheme<Real, Clusters>;

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<BaselineClusters>({
      .name = "baseline-clusters",
      .idea = "Clusters of neighbouring baselines, which share only their border tiles",
  }));
}

}  // namespace fringe::gridding
