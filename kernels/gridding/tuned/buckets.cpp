#include "kernels/gridding/tuned/buckets.hpp"

#include <algorithm>
#include <bit>

#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

Buffer<Stretch> find_stretches(const Geometry& geometry, int tile_bits,
                               std::uint32_t tiles_per_side, std::size_t begin, std::size_t end) {
  const auto per_plane = static_cast<std::uint32_t>(geometry.kernels->kernels_per_plane());
  const auto tile_of = [&](const Footprint& f) {
    return (f.y >> tile_bits) * tiles_per_side + (f.x >> tile_bits);
  };
  Buffer<Stretch> stretches;
  for (std::size_t n = begin; n < end;) {
    const std::size_t first = n;
    const std::uint32_t tile = tile_of(geometry.footprints[n]);
    const std::uint32_t plane = geometry.footprints[n].kernel / per_plane;
    do {
      ++n;
    } while (n < end && tile_of(geometry.footprints[n]) == tile &&
             geometry.footprints[n].kernel - plane * per_plane < per_plane);
    stretches.resize(stretches.size() + 1);
    stretches[stretches.size() - 1] = {tile, plane, static_cast<std::uint32_t>(first),
                                       static_cast<std::uint32_t>(n - first)};
  }
  return stretches;
}

// A stable counting sort of all `parts` into one array. Each part is counted and moved by one
// thread.
template <class Key>
Buffer<Stretch> sort_by(const std::vector<std::span<const Stretch>>& parts, std::size_t keys,
                        const Key& key) {
  std::vector<std::vector<std::uint32_t>> next(parts.size());
  parallel_for(parts.size(), [&](std::size_t part) {
    next[part].resize(keys);
    for (const Stretch& stretch : parts[part]) ++next[part][key(stretch)];
  });
  std::uint32_t total = 0;
  for (std::size_t k = 0; k < keys; ++k) {
    for (auto& of_part : next) total += std::exchange(of_part[k], total);
  }
  Buffer<Stretch> sorted(total);
  parallel_for(parts.size(), [&](std::size_t part) {
    for (const Stretch& stretch : parts[part]) sorted[next[part][key(stretch)]++] = stretch;
  });
  return sorted;
}

std::vector<std::span<const Stretch>> split_evenly(std::span<const Stretch> all) {
  std::vector<std::span<const Stretch>> parts(team_size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const std::size_t begin = all.size() * part / parts.size();
    parts[part] = all.subspan(begin, all.size() * (part + 1) / parts.size() - begin);
  }
  return parts;
}

}  // namespace

Buckets::Buckets(const Geometry& geometry, int tile_side) : tile_side_(tile_side) {
  const int bits = std::countr_zero(static_cast<unsigned>(tile_side));
  const std::uint32_t per_side = (geometry.grid_side + tile_side - 1) / tile_side;
  {
    std::vector<Buffer<Stretch>> found(team_size());
    std::vector<std::span<const Stretch>> parts(found.size());
    parallel_ranges(geometry.footprints.size(), found.size(),
                    [&](std::size_t part, std::size_t begin, std::size_t end) {
                      found[part] = find_stretches(geometry, bits, per_side, begin, end);
                      parts[part] = found[part].span();
                    });
    stretches_ =
        sort_by(parts, geometry.kernels->plane_w.size(), [](const Stretch& s) { return s.plane; });
  }
  stretches_ = sort_by(split_evenly(stretches_.span()), per_side,
                       [&](const Stretch& s) { return s.tile % per_side; });
  stretches_ = sort_by(split_evenly(stretches_.span()), per_side,
                       [&](const Stretch& s) { return s.tile / per_side; });

  for (const Stretch* first = stretches_.begin(); first != stretches_.end();) {
    const Stretch* last = first;
    while (last != stretches_.end() && last->tile == first->tile && last->plane == first->plane)
      ++last;
    buckets_.push_back({static_cast<int>(first->tile % per_side) * tile_side,
                        static_cast<int>(first->tile / per_side) * tile_side,
                        first->plane,
                        {first, last}});
    first = last;
  }
}

std::vector<std::uint32_t> Buckets::planes() const {
  std::vector<std::uint32_t> planes;
  for (const Bucket& bucket : buckets_) planes.push_back(bucket.plane);
  std::ranges::sort(planes);
  planes.erase(std::unique(planes.begin(), planes.end()), planes.end());
  return planes;
}

}  // namespace fringe::gridding
