// Each rank grids one band of the grid, and is sent the visibilities that fall in it. The bands
// hold equally many, and a tile of the dense core may be shared, so no rank idles. Only tiles on a
// border are summed. Loses where the visibilities take more bytes than the ranks' grids would.
#include <algorithm>

#include "kernels/gridding/mpi/distributed.hpp"

namespace fringe::gridding {
namespace {

// Consecutive visibilities that go to one rank.
struct Range {
  std::uint32_t first;
  std::uint32_t count;
};

struct Load {
  std::uint32_t tile;
  std::uint32_t visibilities;
};

// All ranks' visibilities are lined up by tile, then by the rank that has them, and the line is cut
// into equal lengths. Returns this rank's ranges for each rank.
std::vector<std::vector<Range>> ranges_by_region(const Geometry& geometry) {
  const std::size_t per_side = (geometry.grid_side + Grid::tile_side - 1) / Grid::tile_side;
  const auto tile_of = [&](const Footprint& f) {
    return f.y / Grid::tile_side * per_side + f.x / Grid::tile_side;
  };
  // First each tile's count, and then where in the line this rank's next of that tile stands.
  Buffer<std::uint64_t> by_tile(per_side * per_side);
  for (const Footprint& footprint : geometry.footprints) ++by_tile[tile_of(footprint)];
  std::vector<Load> own;
  for (std::uint32_t tile = 0; tile < by_tile.size(); ++tile) {
    if (by_tile[tile] > 0) own.push_back({tile, static_cast<std::uint32_t>(by_tile[tile])});
  }
  const ranks::Received<Load> loads = ranks::gather_arrays(std::span<const Load>(own));
  std::vector<std::pair<Load, int>> line;
  for (int rank = 0; rank < ranks::count(); ++rank) {
    for (const Load& load : loads.from(rank)) line.emplace_back(load, rank);
  }
  std::ranges::stable_sort(line, {}, [](const auto& entry) { return entry.first.tile; });
  std::uint64_t total = 0;
  for (const auto& [load, rank] : line) {
    if (rank == ranks::index()) by_tile[load.tile] = total;
    total += load.visibilities;
  }

  const std::uint64_t length = (total + ranks::count() - 1) / ranks::count();
  std::vector<std::vector<Range>> ranges(ranks::count());
  std::uint64_t region = 0;
  for (std::uint32_t n = 0; n < geometry.footprints.size(); ++n) {
    const std::uint64_t place = by_tile[tile_of(geometry.footprints[n])]++;
    if (n == 0 || place - region * length >= length) {
      region = place / length;
      ranges[region].push_back({n, 0});
    }
    ++ranges[region].back().count;
  }
  return ranges;
}

class MpiRegions final : public Distributed {
 public:
  MpiRegions(const VariantInfo& inner, Settings settings)
      : Distributed(inner, std::move(settings), Reduction::Route::direct) {}

 private:
  Geometry share_of(const Geometry& given) override {
    if (ranks::count() == 1) return given;
    ranges_ = ranges_by_region(given);
    Geometry share{given.grid_side, distribute(given.footprints, footprints_), given.kernels,
                   given.beams};
    if (given.beams != nullptr) share.beam_pairs = distribute(given.beam_pairs, beam_pairs_);
    return share;
  }

  std::span<const Complex> share_of(std::span<const Complex> given) override {
    return ranks::count() == 1 ? given : distribute(given, values_);
  }

  // Sends each rank the elements of its ranges.
  template <class T>
  std::span<const T> distribute(std::span<const T> given, ranks::Received<T>& received) {
    packed_.resize(given.size_bytes());
    T* end = reinterpret_cast<T*>(packed_.data());
    ranks::exchange(
        [&](int rank) {
          const T* const begin = end;
          for (const Range& range : ranges_[rank])
            end = std::copy_n(&given[range.first], range.count, end);
          return std::span<const T>(begin, end);
        },
        received);
    return received.all.span();
  }

  std::vector<std::vector<Range>> ranges_;
  Buffer<std::byte> packed_;
  ranks::Received<Footprint> footprints_;
  ranks::Received<BeamPair> beam_pairs_;
  ranks::Received<Complex> values_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(distributed_gridder(
      registry,
      {.name = "mpi-regions",
       .idea = "MPI ranks grid regions of equal load, and send each other the visibilities"},
      [](const VariantInfo& inner, Settings settings) -> std::unique_ptr<Distributed> {
        return std::make_unique<MpiRegions>(inner, std::move(settings));
      }));
}

}  // namespace fringe::gridding
