// The engine as the variant `streaming` of the kernels `gridding` and `degridding`. It needs almost
// no preparation, and no memory for each visibility. Loses where the same positions are used many
// times, because it routes and sorts them in every pass.
#include "kernels/streaming/stored.hpp"

#include <optional>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"
#include "kernels/streaming/engine/engine.hpp"

namespace fringe::streaming {
namespace {

template <class Interface, class Real, bool IsGridding>
class StoredOperator : public Interface {
 public:
  explicit StoredOperator(const Settings& settings) : steps_(options_of(settings).steps) {}

  GridStorage storage() const override { return storage_for(steps_, IsGridding); }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    footprints_ = geometry.footprints;
    support_ = geometry.kernels->support;
    const Options options = shrunk_to(footprints_.size(), options_of(settings));
    if (!engine_ || !engine_->suits(options, geometry.grid_side, support_))
      engine_.emplace(options, IsGridding, geometry.grid_side, support_);
    engine_->load(*geometry.kernels);
  }

  std::optional<double> executed_flops() const override {
    return streaming::executed_flops(statistics_, support_, IsGridding);
  }
  std::vector<Counter> counters() const override {
    return footprints_.empty() ? std::vector<Counter>() : counters_of(statistics_, support_);
  }

 protected:
  std::span<const Footprint> footprints_;
  std::optional<Engine<Real>> engine_;
  Statistics statistics_;

 private:
  Steps steps_;
  int support_ = 1;
};

template <class Real>
class StoredGridder final : public StoredOperator<Gridder, Real, true> {
 public:
  using StoredGridder::StoredOperator::StoredOperator;

  void run(std::span<const Complex> values, Grid& grid) override {
    StoredStream stream(this->footprints_, values);
    this->statistics_ = this->engine_.value().grid(stream, grid);
  }
};

template <class Real>
class StoredDegridder final : public StoredOperator<Degridder, Real, false> {
 public:
  using StoredDegridder::StoredOperator::StoredOperator;

  void run(const Grid& grid, std::span<Complex> values) override {
    StoredStream stream(this->footprints_, {});
    auto next = values.begin();
    this->statistics_ = this->engine_.value().degrid(
        stream, grid,
        [&](std::span<const Complex> part) { next = std::ranges::copy(part, next).out; });
  }
};

// Describes such a variant of `kernel`. Its storage depends on its settings, so it is given them.
template <template <class Real> class Implementation>
VariantInfo stored_variant(const char* kernel) {
  return {.name = "streaming",
          .idea = "A master routes the stream to workers' bounded queues; nothing is sorted ahead",
          .parameters = engine_parameters(128),
          .threaded = true,
          .dispatches_isa = true,
          .kernel = kernel,
          .precisions = {"f64", "f32"},
          .create = [](const Settings& settings) -> std::unique_ptr<Variant> {
            if (settings.text("precision") == "f32")
              return std::make_unique<Implementation<float>>(settings);
            return std::make_unique<Implementation<double>>(settings);
          }};
}

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(stored_variant<StoredGridder>("gridding"));
  registry.add(stored_variant<StoredDegridder>("degridding"));
}

}  // namespace fringe::streaming
