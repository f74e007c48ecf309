// A right gridder that puts back the default action of SIGTRAP, which ends a worker that traces it.
#include <csignal>

#include "fringe/gridding.hpp"

namespace {

class Untraceable final : public fringe::Gridder {
 public:
  void prepare(const fringe::Geometry& geometry, const fringe::Settings& /*settings*/) override {
    geometry_ = geometry;
  }

  void run(std::span<const fringe::Complex> values, fringe::Grid& grid) override {
    static_cast<void>(std::signal(SIGTRAP, SIG_DFL));
    const int support = geometry_.kernels->support;
    for (std::size_t n = 0; n < values.size(); ++n) {
      const fringe::Footprint& at = geometry_.footprints[n];
      for (int tap = 0; tap < support * support; ++tap)
        *grid.cell<double>(at.x + tap % support, at.y + tap / support) +=
            std::conj(geometry_.kernels->kernel(at.kernel)[tap]) * values[n];
    }
  }

 private:
  fringe::Geometry geometry_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(fringe::VariantInfo{
      .name = "untraceable",
      .idea = "It cannot be traced",
      .kernel = "gridding",
      .precisions = {"f64"},
      .create = [](const fringe::Settings&) { return std::make_unique<Untraceable>(); }});
}
