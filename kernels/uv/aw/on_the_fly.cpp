// The gridders and degridders aw-fft and aw-wrapped, which convolve on the fly by FFT. Convolution
// is linear, so the w-kernels of values that share a cell and a pair of A-kernels are summed first
// and convolved once, and the convolutions in a cell are summed before they are transformed back.
// Without A-kernels they lose, as they then only sort into buckets.
//
// aw-wrapped's transforms are no larger than the kernels, as the SOW's authors accept: what the cut
// would drop comes back in at the opposite edge. It errs by about the kernels' size at their edges.

#include <algorithm>
#include <memory>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"
#include "kernels/uv/aw/operator.hpp"
#include "kernels/uv/aw/task_runner.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

// Leaves most of a second-level cache to the w-kernels.
constexpr std::size_t usual_batch_bytes = std::size_t{256} << 10;

template <class Interface, class Real>
class OnTheFly : public AwOperator<Interface, Real> {
 public:
  explicit OnTheFly(Convolution convolution) : convolution_(convolution) {}

  void prepare(const Geometry& geometry, const Settings& settings) override {
    runners_.clear();
    tasks_.clear();
    const AwTables<Real>& tables = this->make_tables(geometry, settings, convolution_);
    const std::size_t product_bytes = tables.transform().spectrum_reals() * sizeof(Real);
    options_ = {static_cast<int>(settings.integer("tile")),
                static_cast<int>(settings.integer("products")), team_size()};
    if (options_.products == 0)
      options_.products =
          static_cast<int>(std::clamp<std::size_t>(usual_batch_bytes / product_bytes, 16, 128));
    require_memory(static_cast<double>(team_size() * options_.products * product_bytes),
                   "each thread's products of A-kernels");
    tasks_ = make_aw_schedule(geometry, options_);
  }

 protected:
  // Calls visit(runner, task) for every task, on the whole team.
  template <class Visit>
  void run_tasks(const Visit& visit) {
    this->tally_ = this->tables_->transform_beams();
    runners_.resize(team_size());
    parallel_for(tasks_.size(), [&](std::size_t index) {
      std::unique_ptr<TaskRunner<Real>>& runner = runners_[thread_index()];
      if (!runner) runner = std::make_unique<TaskRunner<Real>>(*this->tables_, options_);
      visit(*runner, tasks_[index]);
    });
    for (const std::unique_ptr<TaskRunner<Real>>& runner : runners_) {
      if (runner) this->tally_ += runner->take_tally();
    }
  }

 private:
  Convolution convolution_;
  AwScheduleOptions options_{};
  std::vector<AwTask> tasks_;
  std::vector<std::unique_ptr<TaskRunner<Real>>> runners_;
};

template <class Real>
class OnTheFlyGridder final : public OnTheFly<Gridder, Real> {
 public:
  using OnTheFly<Gridder, Real>::OnTheFly;
  void run(std::span<const Complex> values, Grid& grid) override {
    this->run_tasks([&](TaskRunner<Real>& runner, const AwTask& task) {
      runner.grid(task, values, grid, locks_);
    });
  }

 private:
  WindowLocks locks_;
};

template <class Real>
class OnTheFlyDegridder final : public OnTheFly<Degridder, Real> {
 public:
  using OnTheFly<Degridder, Real>::OnTheFly;
  void run(const Grid& grid, std::span<Complex> values) override {
    this->run_tasks(
        [&](TaskRunner<Real>& runner, const AwTask& task) { runner.degrid(task, grid, values); });
  }
};

template <template <class Real> class Implementation>
VariantInfo on_the_fly(const char* kernel, Convolution convolution, VariantInfo info) {
  info.kernel = kernel;
  info.precisions = {"f64", "f32"};
  info.threaded = info.dispatches_isa = true;
  info.parameters = {
      Parameter::power_of_two("tile", 256, 16, AwTask::max_tile,
                              "Side of a bucket's tile, in cells"),
      Parameter::integer("products", 0, 0, AwTask::max_products,
                         "Products of A-kernels that a thread holds at once; 0 chooses")};
  info.create = [convolution](const Settings& settings) -> std::unique_ptr<Variant> {
    if (settings.text("precision") == "f32")
      return std::make_unique<Implementation<float>>(convolution);
    return std::make_unique<Implementation<double>>(convolution);
  };
  return info;
}

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(on_the_fly<OnTheFlyGridder>(
      "gridding", Convolution::exact,
      {.name = "aw-fft",
       .idea = "Aw on the fly by FFT, one convolution for a cell and beam pair"}));
  registry.add(on_the_fly<OnTheFlyDegridder>(
      "degridding", Convolution::exact,
      {.name = "aw-fft",
       .idea = "Aw on the fly by FFT, one correlation for a cell and beam pair"}));
  const VariantInfo wrapped{.name = "aw-wrapped",
                            .idea = "aw-fft at the kernels' own size, which wraps around",
                            .tolerance = 0.02};
  registry.add(on_the_fly<OnTheFlyGridder>("gridding", Convolution::wrapped, wrapped));
  registry.add(on_the_fly<OnTheFlyDegridder>("degridding", Convolution::wrapped, wrapped));
}

}  // namespace fringe::uv
