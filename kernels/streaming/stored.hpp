// The engine as a variant of the kernels `gridding` and `degridding`, whose visibilities are
// stored.
#pragma once

#include <algorithm>
#include <optional>

#include "kernels/streaming/engine/engine.hpp"

namespace fringe::streaming {

class StoredStream final : public Stream {
 public:
  // `values` is empty for degridding.
  StoredStream(std::span<const Footprint> footprints, std::span<const Complex> values)
      : footprints_(footprints), values_(values) {}

  std::span<Sample> read(std::span<Sample> samples) override {
    samples = samples.first(std::min(samples.size(), footprints_.size() - next_));
    for (Sample& sample : samples) {
      sample.at = footprints_[next_];
      if (!values_.empty()) sample.value = values_[next_];
      ++next_;
    }
    return samples;
  }
  void locate(std::span<Sample> /*samples*/) const override {}

 private:
  std::span<const Footprint> footprints_;
  std::span<const Complex> values_;
  std::size_t next_ = 0;
};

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

// Describes such a variant of `kernel`. Its storage depends on its settings, so it is given them.
template <template <class Real> class Implementation>
static VariantInfo stored_variant(const char* kernel) {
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

}  // namespace fringe::streaming
