// Takes the visibilities as a stream, which a master deals to workers (kernels/streaming). It needs
// almost no preparation, and no memory for each visibility. Loses where the same positions are
// gridded many times, because it routes and sorts them in every pass.
#include "fringe/gridding.hpp"
#include "kernels/streaming/stored.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class Streaming final : public streaming::StoredOperator<Gridder, Real, true> {
 public:
  using Streaming::StoredOperator::StoredOperator;

  void run(std::span<const Complex> values, Grid& grid) override {
    streaming::StoredStream stream(this->footprints_, values);
    this->statistics_ = this->engine_.value().grid(stream, grid);
  }
};

}  // namespace

FRINGE_REGISTER(registry) { registry.add(streaming::stored_variant<Streaming>("gridding")); }

}  // namespace fringe::gridding
