// Looks nothing up for a visibility. It keeps only the sorted stretches, and in each pass computes
// the cells and kernels from the rows' uvw and frequencies, and cuts each task into chunks anew.
// Needs the least preparation and memory of the sorted variants, and loses as soon as the data are
// gridded twice.
#include "kernels/gridding/tuned_gridder.hpp"
#include "kernels/uv/positions.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class ComputedCoordinates final : public TunedGridder<Real> {
  uv::FootprintSource make_footprint_source() const override {
    const Geometry& geometry = this->geometry();
    if (geometry.rows.empty()) return {};
    return [&geometry,
            locator = uv::Locator(geometry.grid_side, geometry.lambda, *geometry.kernels,
                                  this->shape().isa),
            footprints = std::vector<Footprint>()](const uv::Stretch& stretch) mutable {
      footprints.resize(stretch.count);
      for (std::size_t done = 0, index = stretch.row; done < stretch.count; ++index) {
        const Row& row = geometry.rows[index];
        const std::size_t skipped = stretch.first + done - row.first;
        const std::size_t count = std::min(row.count - skipped, stretch.count - done);
        const std::array uvw_m{row.u_m, row.v_m, row.w_m};
        locator.locate(uvw_m.data(), geometry.frequency_hz.subspan(row.channel + skipped, count),
                       false);
        std::ranges::copy(locator.footprints(), &footprints[done]);
        done += count;
      }
      return std::span<const Footprint>(footprints);
    };
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<ComputedCoordinates>({
      .name = "computed-coordinates",
      .idea = "Cells and kernels computed from uvw in every pass, instead of looked up",
  }));
}

}  // namespace fringe::gridding
