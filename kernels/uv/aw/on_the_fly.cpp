#include "kernels/uv/aw/on_the_fly.hpp"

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

template <class Real>
std::unique_ptr<Variant> create(bool grids, Convolution convolution) {
  if (grids) return std::make_unique<OnTheFlyGridder<Real>>(convolution);
  return std::make_unique<OnTheFlyDegridder<Real>>(convolution);
}

}  // namespace

VariantInfo on_the_fly_variant(Direction direction, Convolution convolution, VariantInfo info) {
  const bool grids = direction == Direction::gridding;
  info.kernel = grids ? "gridding" : "degridding";
  info.precisions = {"f64", "f32"};
  info.threaded = info.dispatches_isa = true;
  info.parameters = {
      Parameter::power_of_two("tile", 256, 16, AwTask::max_tile,
                              "Side of a bucket's tile, in cells"),
      Parameter::integer("products", 0, 0, AwTask::max_products,
                         "Products of A-kernels that a thread holds at once; 0 chooses")};
  info.create = [grids, convolution](const Settings& settings) {
    return (settings.text("precision") == "f32" ? create<float> : create<double>)(grids,
                                                                                  convolution);
  };
  return info;
}

}  // namespace fringe::uv
