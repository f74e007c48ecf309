// The engine, with every step and with none. Round robin loses once kernels outgrow the cache or
// workers meet on the same cells; the full form loses with kernels of a few cells, which cost less
// than routing and sorting.
#include <optional>

#include "kernels/streaming/engine/engine.hpp"
#include "kernels/streaming/streamer.hpp"

namespace fringe::streaming {
namespace {

template <class Real>
class MasterWorker final : public Streamer {
 public:
  void prepare(const KernelTable& kernels, bool is_gridding, const Settings& settings) override {
    engine_.emplace(options_of(settings), is_gridding, Workload::grid_side, kernels.support);
    engine_->load(kernels);
  }
  Statistics grid(Stream& stream, Grid& grid) override {
    return engine_.value().grid(stream, grid);
  }
  Statistics degrid(Stream& stream, const Grid& grid, const Sink& sink) override {
    return engine_.value().degrid(stream, grid, sink);
  }

 private:
  std::optional<Engine<Real>> engine_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  add_streamer<MasterWorker>(
      registry,
      {.name = "round-robin",
       .idea = "Batches go to workers in turn, which run the plain loop on one locked grid",
       .parameters = queue_parameters(),
       .threaded = true});
  add_streamer<MasterWorker>(
      registry, {.name = "master-worker",
                 .idea = "Locality queues, private grids, merging, reuse, row pipeline and SIMD",
                 .parameters = engine_parameters(64),
                 .threaded = true,
                 .dispatches_isa = true});
}

}  // namespace fringe::streaming
