// A gridder with known behaviour: it also adds to one number in every 64 bytes of an array.
#include <omp.h>

#include <atomic>
#include <vector>

#include "fringe/gridding.hpp"

namespace {

constexpr std::size_t stride = 8;

[[gnu::noinline]] void sweep_array(double* values, std::size_t count) {
  for (std::size_t n = 0; n < count; n += stride) values[n] += 1;  // The hottest line.
}

[[gnu::noinline]] void sweep_atomically(double* values, std::size_t count) {
  for (std::size_t n = 0; n < count; n += stride) std::atomic_ref(values[n]) += 1;
}

class Sweeping final : public fringe::Gridder {
 public:
  void prepare(const fringe::Geometry& geometry, const fringe::Settings& settings) override {
    geometry_ = geometry;
    array_.assign(settings.integer("kib") * 1024 / sizeof(double), 0);
    sweeps_ = settings.integer("sweeps");
    is_lopsided_ = settings.flag("lopsided");
    is_atomic_ = settings.flag("atomic") && !settings.has("without_atomics");
  }

  void run(std::span<const fringe::Complex> values, fringe::Grid& grid) override {
#pragma omp parallel
    {
      const std::size_t part = array_.size() / (is_lopsided_ ? 1 : omp_get_num_threads());
      const std::size_t first = part * omp_get_thread_num();
      for (std::int64_t sweep = 0; sweep < sweeps_ && first < array_.size(); ++sweep)
        (is_atomic_ ? sweep_atomically : sweep_array)(&array_[first], part);
    }
    const int support = geometry_.kernels->support;
    for (std::size_t n = 0; n < values.size(); ++n) {
      const fringe::Footprint& at = geometry_.footprints[n];
      const fringe::Complex* kernel = geometry_.kernels->kernel(at.kernel);
      for (int tap = 0; tap < support * support; ++tap) {
        *grid.cell<double>(at.x + tap % support, at.y + tap / support) +=
            std::conj(kernel[tap]) * values[n];
      }
    }
  }

  std::vector<fringe::Counter> counters() const override {
    if (!is_atomic_) return {};
    return {{"atomic_updates", static_cast<double>(array_.size()) / stride * sweeps_, "updates"}};
  }

 private:
  fringe::Geometry geometry_;
  std::vector<double> array_;
  std::int64_t sweeps_ = 0;
  bool is_lopsided_ = false;
  bool is_atomic_ = false;
};

}  // namespace

FRINGE_REGISTER(registry) {
  using fringe::Parameter;
  registry.add({.name = "sweeping",
                .idea = "A test of the counters",
                .parameters = {Parameter::integer("kib", 8192, 1, 1 << 20, "Size of the array"),
                               Parameter::integer("sweeps", 4, 1, 1 << 20, "Sweeps in a pass"),
                               Parameter::flag("lopsided", false, "One thread sweeps it all"),
                               Parameter::flag("atomic", false, "The additions are atomic")},
                .threaded = true,
                .kernel = "gridding",
                .precisions = {"f64"},
                .create = [](const fringe::Settings&) { return std::make_unique<Sweeping>(); }});
}
