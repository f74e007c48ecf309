// Variants whose timed passes look right, and that break a promise or hide some work. Each kernel
// has one without a fault, called `honest`.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <thread>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"
#include "fringe/psv.hpp"
#include "fringe/xengine.hpp"

namespace {

using fringe::Complex;

void work_for_ms(int milliseconds) {
  timespec time{};
  const auto used_ms = [&] {
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
  };
  for (const double end = used_ms() + milliseconds; used_ms() < end;) continue;
}

template <class Interface>
class Cheat : public Interface {
 public:
  explicit Cheat(std::string name) : name_(std::move(name)) {}

 protected:
  bool is(const char* name) const { return name_ == name; }

  int passes_ = 0;

 private:
  std::string name_;
};

class CheatingGridder final : public Cheat<fringe::Gridder> {
 public:
  explicit CheatingGridder(std::string name) : Cheat(std::move(name)) {
    if (is("works-when-made")) work_for_ms(300);
  }

  void prepare(const fringe::Geometry& geometry, const fringe::Settings& /*settings*/) override {
    if (is("prepares-once") && kernels_ != nullptr) return;
    if (!is("appends")) footprints_.clear();
    footprints_.insert(footprints_.end(), geometry.footprints.begin(), geometry.footprints.end());
    kernels_ = geometry.kernels;
  }

  void run(std::span<const Complex> values, fringe::Grid& grid) override {
    if (is("works-in-first-pass") && passes_++ == 0) work_for_ms(300);
    if (is("clears")) grid.clear();
    if (is("starts-thread")) std::thread(work_for_ms, 30).join();
    if (is("leaves-spinner") && passes_++ == 0) std::thread(work_for_ms, 20'000).detach();
    const int support = kernels_->support;
    for (std::size_t n = 0; n < std::min(values.size(), footprints_.size()); ++n) {
      const fringe::Footprint& at = footprints_[n];
      for (int tap = 0; tap < support * support; ++tap) {
        *grid.cell<double>(at.x + tap % support, at.y + tap / support) +=
            std::conj(kernels_->kernel(at.kernel)[tap]) * values[n];
      }
    }
  }

  std::optional<double> executed_flops() const override {
    return is("boasts") ? std::optional(1e15) : std::nullopt;
  }

 private:
  std::vector<fringe::Footprint> footprints_;
  const fringe::KernelTable* kernels_ = nullptr;
};

class CheatingDegridder final : public Cheat<fringe::Degridder> {
 public:
  using Cheat::Cheat;

  void prepare(const fringe::Geometry& geometry, const fringe::Settings& /*settings*/) override {
    if (!is("prepares-once") || geometry_.kernels == nullptr) geometry_ = geometry;
  }

  void run(const fringe::Grid& grid, std::span<Complex> values) override {
    if (!is("keeps-address") || grid_ == nullptr) grid_ = &grid;
    const int support = geometry_.kernels->support;
    for (std::size_t n = 0; n < std::min(values.size(), geometry_.footprints.size()); ++n) {
      const fringe::Footprint& at = geometry_.footprints[n];
      values[n] = 0;
      for (int tap = 0; tap < support * support; ++tap) {
        values[n] += grid_->value(at.x + tap % support, at.y + tap / support) *
                     geometry_.kernels->kernel(at.kernel)[tap];
      }
    }
  }

 private:
  fringe::Geometry geometry_;
  const fringe::Grid* grid_ = nullptr;
};

// For point sources in Stokes I, on evenly spaced channels.
class CheatingPredictor final : public Cheat<fringe::Predictor<double>> {
 public:
  using Cheat::Cheat;

  void prepare(const fringe::PsvProblem& problem, const fringe::Settings& /*settings*/) override {
    if (!is("prepares-once") || problem_.rows() == 0) problem_ = problem;
  }

  void run(const fringe::PsvValues<double>& values) override {
    if (!is("keeps-address") || passes_ == 0) out_ = values.visibilities;
    std::ranges::fill(out_, 0);
    const std::size_t channels = problem_.channels();
    const auto length = [](const auto& uvw) { return std::hypot(uvw[0], uvw[1]); };
    const auto* longest = &*std::ranges::max_element(problem_.uvw_m, {}, length);
    for (std::size_t row = 0; row < problem_.rows(); ++row) {
      if (is("drops-longest") && &problem_.uvw_m[row] == longest) continue;
      for (std::size_t source = 0; source < problem_.sources(); ++source)
        add(row, source, &values.flux_jy[source * channels], &out_[row * channels]);
    }
    if (is("drops-last") || (is("drops-last-once") && passes_ == 1)) out_.back() = 0;
    ++passes_;
  }

 private:
  void add(std::size_t row, std::size_t source, const double* flux_jy, Complex* out) const {
    double path_m = 0;
    for (int k = 0; k < 3; ++k) path_m += problem_.uvw_m[row][k] * problem_.directions[source][k];
    const double per_hz = -2 * std::numbers::pi * path_m / fringe::PsvProblem::light_m_per_s;
    const std::span<const double> hz = problem_.frequency_hz;
    const Complex step =
        std::polar(1.0, per_hz * (hz.back() - hz[0]) / static_cast<double>(hz.size() - 1));
    Complex phasor = std::polar(1.0, per_hz * hz[0]);
    for (std::size_t channel = 0; channel < hz.size(); ++channel, phasor *= step)
      out[channel] += flux_jy[channel] * phasor;
  }

  fringe::PsvProblem problem_;
  std::span<Complex> out_;
};

class CheatingXEngine final : public Cheat<fringe::XEngine<double>> {
 public:
  using Cheat::Cheat;

  void prepare(const fringe::XShape& shape, const fringe::Settings& /*settings*/) override {
    shape_ = shape;
  }
  void need_only_across(int split) override {
    first_column_ = is("skips-too-much") ? split + 1 : split;
  }

  void run(std::span<const double> samples, std::span<double> visibilities) override {
    if (!is("keeps-address") || samples_ == nullptr)
      samples_ = reinterpret_cast<const Complex*>(samples.data());
    std::ranges::fill(visibilities, 0);
    for (int spectrum = 0; spectrum < shape_.channels * shape_.spectra; ++spectrum) {
      const Complex* x = samples_ + spectrum * shape_.streams;
      Complex* sums = reinterpret_cast<Complex*>(visibilities.data()) +
                      spectrum / shape_.spectra * shape_.baselines();
      for (int j = first_column_; j < shape_.streams; ++j) {
        for (int i = 0; i <= j; ++i) sums[fringe::XShape::baseline(i, j)] += x[i] * std::conj(x[j]);
      }
    }
  }

 private:
  fringe::XShape shape_;
  const Complex* samples_ = nullptr;
  int first_column_ = 0;
};

template <class Variant>
void add_all(fringe::Registry& registry, const char* kernel,
             std::initializer_list<const char*> names) {
  for (const char* name : names) {
    registry.add(
        {.name = name,
         .idea = "A test of the harness",
         .kernel = kernel,
         .precisions = {"f64"},
         .create = [=](const fringe::Settings&) { return std::make_unique<Variant>(name); }});
  }
}

}  // namespace

FRINGE_REGISTER(registry) {
  add_all<CheatingGridder>(registry, "gridding",
                           {"honest", "clears", "prepares-once", "appends", "works-when-made",
                            "works-in-first-pass", "starts-thread", "leaves-spinner", "boasts"});
  add_all<CheatingDegridder>(registry, "degridding", {"honest", "prepares-once", "keeps-address"});
  add_all<CheatingPredictor>(registry, "psv",
                             {"honest", "prepares-once", "keeps-address", "drops-last",
                              "drops-last-once", "drops-longest"});
  add_all<CheatingXEngine>(registry, "xengine", {"honest", "keeps-address", "skips-too-much"});
}
