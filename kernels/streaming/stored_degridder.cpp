// Takes the positions as a stream, which a master deals to workers (kernels/streaming), and puts
// their values back in order. Loses where the same positions are degridded many times, because it
// routes and sorts them in every pass.
#include "fringe/degridding.hpp"
#include "kernels/streaming/stored.hpp"

namespace fringe::degridding {
namespace {

template <class Real>
class Streaming final : public streaming::StoredOperator<Degridder, Real, false> {
 public:
  using Streaming::StoredOperator::StoredOperator;

  void run(const Grid& grid, std::span<Complex> values) override {
    streaming::StoredStream stream(this->footprints_, {});
    auto next = values.begin();
    this->statistics_ = this->engine_.value().degrid(
        stream, grid,
        [&](std::span<const Complex> part) { next = std::ranges::copy(part, next).out; });
  }
};

}  // namespace

FRINGE_REGISTER(registry) { registry.add(streaming::stored_variant<Streaming>("degridding")); }

}  // namespace fringe::degridding
