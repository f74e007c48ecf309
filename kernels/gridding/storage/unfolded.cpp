// Puts each visibility on the half of the plane where the file has it, instead of folding all onto
// one. The computed footprint is mirrored, because stored kernels are not exactly symmetric. It
// shows what folding saves: here twice the tiles are written, and mirror images share no group.
#include "kernels/gridding/tuned_gridder.hpp"
#include "kernels/uv/coverage.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class BothHalves final : public LockedTiles<Real> {
 public:
  explicit BothHalves(const SchemeInputs<Real>& inputs)
      : LockedTiles<Real>(inputs), geometry_(inputs.geometry) {}

  // With an even side, row 0 and column 0 have no mirror image, so their tiles stay.
  uv::Labeller labeller() const override {
    return [this](const uv::Stretch& stretch) {
      const bool can_move =
          geometry_.grid_side % 2 == 1 || (stretch.column > 0 && stretch.line > 0);
      return can_move && !geometry_.rows.empty() && geometry_.rows[stretch.row].mirrored != 0 ? 1
                                                                                              : 0;
    };
  }

  // Turns the patch half round and conjugates it.
  void adjust(uv::Patch<Real>& patch, std::uint32_t label) const override {
    if (label == 0) return;
    const auto [first, line, width, height] = patch.cells;
    for (std::size_t half = 0; half < (height + 1) / 2 * 2; ++half) {
      Real* upper = first + half * line;
      Real* lower = first + (2 * (height - 1 - half / 2) + half % 2) * line;
      const Real sign = half % 2 == 0 ? 1 : -1;
      for (std::size_t x = 0; x < (upper == lower ? (width + 1) / 2 : width); ++x) {
        const Real held = upper[x];
        const Real other = lower[width - 1 - x];
        upper[x] = sign * other;
        lower[width - 1 - x] = sign * held;
      }
    }
    patch.x = uv::mirror_cell(patch.x + static_cast<int>(width) - 1, geometry_.grid_side);
    patch.y = uv::mirror_cell(patch.y + static_cast<int>(height) - 1, geometry_.grid_side);
  }

 private:
  const Geometry& geometry_;
};

template <class Real>
class Unfolded final : public WithScheme<Real, BothHalves> {
 public:
  bool conjugates() const override { return true; }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<Unfolded>({
      .name = "unfolded",
      .idea = "Sorted buckets on the whole plane, without folding conjugates onto one half",
  }));
}

}  // namespace fringe::gridding
