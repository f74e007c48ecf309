#include "kernels/gridding/aw/on_the_fly.hpp"

#include <algorithm>
#include <memory>

#include "fringe/degridding.hpp"
#include "fringe/gridding.hpp"
#include "kernels/gridding/aw/task_runner.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

template <class Interface, class Real>
class OnTheFly : public Interface {
 public:
  explicit OnTheFly(Convolution convolution) : convolution_(convolution) {}

  GridStorage storage() const override { return GridStorage::tiled; }
  bool applies_beams() const override { return true; }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    runners_.clear();
    tasks_.clear();
    tables_.reset();
    tables_ =
        std::make_unique<AwTables<Real>>(geometry, convolution_, isa_named(settings.text("isa")));
    const std::size_t product_bytes = tables_->transform().spectrum_reals() * sizeof(Real);
    options_ = {static_cast<int>(settings.integer("tile")),
                static_cast<int>(settings.integer("products")), team_size()};
    // By default, about a third of a second-level cache.
    if (options_.products == 0)
      options_.products = std::clamp<int>((std::size_t{384} << 10) / product_bytes, 16, 128);
    require_memory(static_cast<double>(team_size() * options_.products * product_bytes),
                   "each thread's products of A-kernels");
    tasks_ = make_aw_schedule(geometry, options_);
  }

  std::optional<double> executed_flops() const override { return tables_->flops(tally_); }

  std::vector<Counter> counters() const override {
    const auto count = [](const char* name, std::uint64_t value) {
      return Counter{name, static_cast<double>(value), ""};
    };
    return {count("beam_products", tally_.products), count("convolutions", tally_.convolutions),
            count("transforms", tally_.forwards + tally_.inverses)};
  }

 protected:
  // Calls run(runner, task) for every task, on the whole team.
  template <class Run>
  void run_tasks(const Run& run) {
    tally_ = tables_->transform_beams();
    runners_.resize(team_size());
    parallel_for(tasks_.size(), [&](std::size_t index) {
      std::unique_ptr<TaskRunner<Real>>& runner = runners_[thread_index()];
      if (!runner) runner = std::make_unique<TaskRunner<Real>>(*tables_, options_);
      run(*runner, tasks_[index]);
    });
    for (const std::unique_ptr<TaskRunner<Real>>& runner : runners_) {
      if (runner) tally_ += runner->take_tally();
    }
  }

 private:
  Convolution convolution_;
  AwScheduleOptions options_{};
  std::unique_ptr<AwTables<Real>> tables_;
  std::vector<AwTask> tasks_;
  std::vector<std::unique_ptr<TaskRunner<Real>>> runners_;
  AwTally tally_;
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

template <class Real>
std::unique_ptr<Variant> create(bool grids, Convolution convolution) {
  if (grids) return std::make_unique<OnTheFlyGridder<Real>>(convolution);
  return std::make_unique<OnTheFlyDegridder<Real>>(convolution);
}

}  // namespace

VariantInfo on_the_fly_variant(const std::string& kernel, Convolution convolution,
                               VariantInfo info) {
  info.kernel = kernel;
  info.precisions = {"f64", "f32"};
  info.threaded = info.dispatches_isa = true;
  info.parameters = {
      Parameter::power_of_two("tile", 256, 16, AwTask::max_tile,
                              "Side of a bucket's tile, in cells"),
      Parameter::integer("products", 0, 0, AwTask::max_products,
                         "Products of A-kernels that a thread holds at once; 0 chooses")};
  info.create = [grids = kernel == "gridding", convolution](const Settings& settings) {
    return (settings.text("precision") == "f32" ? create<float> : create<double>)(grids,
                                                                                  convolution);
  };
  return info;
}

}  // namespace fringe::gridding
