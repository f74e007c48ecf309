// Image-domain gridding on a GPU, whose many sines and cosines suit one. The host plans and sorts
// as for `idg`, and the device does the rest. Loses on sparse coverage, where a subgrid holds few
// points and every layer still transforms the whole grid.
#include "device/cuda/gpu.hpp"
#include "device/cuda/libraries.hpp"
#include "fringe/error.hpp"
#include "kernels/wide_field/cuda/launchers.hpp"
#include "kernels/wide_field/engine/batch.hpp"
#include "kernels/wide_field/engine/placement.hpp"
#include "kernels/wide_field/engine/planner.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field::cuda {
namespace {

// More points would leave a few blocks with the dense core.
constexpr int subgrid_points = 1024;

template <class Real>
class ImageDomainOnDevice final : public WideFieldImager<Real> {
  using Kernels = ImageDomainKernels<Real>;

 public:
  bool applies_screens() const override { return true; }

  void prepare(const WideFieldProblem& problem, const Settings& settings) override {
    gpu::properties();
    if (std::cmp_greater(problem.values, Batch<Real>::max_values))
      throw Unsuited("it holds all visibilities on the GPU, and takes at most 2^30");
    const Survey survey(problem);
    const Recipe recipe = plan_image_domain(
        {problem, survey, settings, problem.values, 1, sizeof(Real), 64 / sizeof(Real)});
    const Placement placement = place_boxes(problem, survey, recipe);
    list_subgrids(problem, survey, placement, recipe);
    make_tables(problem, recipe);
    uvw_m_ = {std::span(problem.uvw_m[0].data(), 3 * problem.rows()), "the baselines"};
    frequency_hz_ = {problem.frequency_hz, "the frequencies"};
    values_ = {problem.values, "the visibilities"};
    image_ = {problem.pixels(), "the image"};
    grid_ = {static_cast<std::size_t>(recipe.grid_width) * recipe.grid_height, "the grid"};
    stack_size_ = std::min<std::size_t>(settings.integer("subgrids"), layers_.size());
    cells_ = {stack_size_ * depths_.size(), "the subgrids"};
    constexpr bool is_double = sizeof(Real) == sizeof(double);
    transform_grid_ =
        gpu::plan_planes(recipe.grid_width, recipe.grid_height, 1, is_double, grid_.data());
    transform_stack_ =
        gpu::plan_planes(recipe.subgrid, recipe.subgrid, stack_size_, is_double, cells_.data());
    plan_ = {.side = recipe.subgrid,
             .grid_width = recipe.grid_width,
             .grid_height = recipe.grid_height,
             .width = problem.width,
             .height = problem.height,
             .pixel_rad = problem.pixel_rad,
             .plane_step = recipe.plane_step,
             .taper = recipe.taper,
             .u_per_m_hz = placement.boxes.u.per_m_hz,
             .v_per_m_hz = placement.boxes.v.per_m_hz,
             .w_per_m_hz = placement.boxes.w.per_m_hz,
             .uvw_m = uvw_m_.data(),
             .frequency_hz = frequency_hz_.data(),
             .stretches = stretches_.data(),
             .depths = depths_.data(),
             .tapers = tapers_.data(),
             .jones = jones_.data(),
             .values = values_.data(),
             .grid = grid_.data(),
             .image = image_.data()};
  }

  void invert(std::span<const std::complex<Real>> values, std::span<Real> image) override {
    values_.upload(values.data());
    gpu::timed([&] {
      gpu::fill(image_.data(), 0, image_.bytes());
      for (std::size_t first = 0; first < layers_.size(); first += stack_size_) {
        Kernels::sum_pixels(plan_, stack_from(first));
        Kernels::weigh(plan_, stack_from(first), true);
        transform_stack_(gpu::forward);
        for_layers(first, [&](const Stack<Real>& part, int layer, bool begins, bool ends) {
          if (begins) gpu::fill(grid_.data(), 0, grid_.bytes());
          Kernels::move_patches(plan_, part, true);
          if (!ends) return;
          transform_grid_(gpu::backward);
          Kernels::move_image(plan_, layer, true);
        });
      }
    });
    image_.download(image.data());
  }

  void predict(std::span<const Real> image, std::span<std::complex<Real>> values) override {
    image_.upload(image.data());
    gpu::timed([&] {
      for (std::size_t first = 0; first < layers_.size(); first += stack_size_) {
        for_layers(first, [&](const Stack<Real>& part, int layer, bool begins, bool /*ends*/) {
          if (begins) {
            gpu::fill(grid_.data(), 0, grid_.bytes());
            Kernels::move_image(plan_, layer, false);
            transform_grid_(gpu::forward);
          }
          Kernels::move_patches(plan_, part, false);
        });
        transform_stack_(gpu::backward);
        Kernels::weigh(plan_, stack_from(first), false);
        Kernels::sum_values(plan_, stack_from(first));
      }
    });
    values_.download(values.data());
  }

  // As `idg` counts them.
  std::optional<double> executed_flops() const override {
    const auto pixels = static_cast<double>(depths_.size());
    const auto cells = static_cast<double>(grid_.size());
    return 13 * pixels * static_cast<double>(values_.size()) +
           static_cast<double>(layers_.size()) * pixels * (5 * std::log2(pixels) + 8) +
           layer_count_ * 5 * cells * std::log2(cells);
  }

  std::vector<Counter> counters() const override {
    return {{"layers", layer_count_, "layers"},
            {"patches", static_cast<double>(layers_.size()), "patches"},
            {"chosen_grid_width", plan_.grid_width, "cells"},
            {"chosen_subgrid", plan_.side, "cells"}};
  }

 private:
  void list_subgrids(const WideFieldProblem& problem, const Survey& survey,
                     const Placement& placement, const Recipe& recipe) {
    const int side = recipe.subgrid, task_points = std::min(subgrid_points, recipe.task_points);
    const Isa isa = host_isas().back();
    Batch<Real> batch;
    batch.fill(problem, survey, Compression<Real>(problem, 0, isa), placement.boxes,
               {0, problem.rows(), 0, problem.values}, task_points, isa);
    std::vector<Stretch> stretches;
    std::vector<Subgrid> subgrids;
    layers_.clear();
    layer_count_ = 0;
    for (const Task& task : batch.tasks()) {
      const Corner corner = placement.corner_of(task);
      Subgrid subgrid{.first_stretch = static_cast<std::uint32_t>(stretches.size()),
                      .stretches = static_cast<std::uint32_t>(task.end - task.begin),
                      .u = static_cast<std::int32_t>(corner.u + side / 2),
                      .v = static_cast<std::int32_t>(corner.v + side / 2),
                      .layer = static_cast<std::int32_t>(task.layer)};
      for (const Run& run : std::span(task.begin, task.end)) {
        stretches.push_back({run.row, run.mirrored, run.value, run.frequency, subgrid.points});
        subgrid.points += run.count;
      }
      if (problem.has_screens()) {
        const auto& stations = problem.screens.row_stations[task.begin->row];
        subgrid.p = stations[task.begin->mirrored];
        subgrid.q = stations[1 - task.begin->mirrored];
      }
      if (layers_.empty() || layers_.back() != subgrid.layer) ++layer_count_;
      layers_.push_back(subgrid.layer);
      subgrids.push_back(subgrid);
    }
    stretches_ = {std::span<const Stretch>(stretches), "the order of the visibilities"};
    subgrids_ = {std::span<const Subgrid>(subgrids), "the subgrids' places"};
  }

  void make_tables(const WideFieldProblem& problem, const Recipe& recipe) {
    const int side = recipe.subgrid;
    const std::size_t pixels = static_cast<std::size_t>(side) * side;
    const std::size_t stations = problem.has_screens() ? problem.screens.stations : 0;
    require_memory(static_cast<double>(stations * pixels * 8 * sizeof(Real)), "the Jones screens");
    std::vector<double> depths(pixels);
    std::vector<Real> tapers(pixels);
    std::vector<std::complex<Real>> jones(4 * stations * pixels);
    parallel_for(pixels, [&](std::size_t pixel) {
      const auto place = [&](std::size_t index) {
        const double share = static_cast<double>(index) / side;
        return share < 0.5 ? share : share - 1;
      };
      const double x = place(pixel % side), y = place(pixel / side);
      const double l = x * recipe.grid_width * problem.pixel_rad;
      const double m = y * recipe.grid_height * problem.pixel_rad;
      depths[pixel] = n_minus_1(l * l + m * m) * recipe.plane_step;
      tapers[pixel] = static_cast<Real>(
          std::exp(recipe.taper * (std::sqrt(1 - 4 * x * x) + std::sqrt(1 - 4 * y * y) - 2)) /
          static_cast<double>(pixels));
      for (std::uint32_t station = 0; station < stations; ++station) {
        std::ranges::copy(problem.screens.jones(station, l, m),
                          &jones[4 * (station * pixels + pixel)]);
      }
    });
    depths_ = {std::span<const double>(depths), "a subgrid's directions"};
    tapers_ = {std::span<const Real>(tapers), "the taper"};
    jones_ = {jones.size(), "the Jones screens"};
    jones_.upload(jones.data());
  }

  Stack<Real> stack_from(std::size_t first) const {
    return {subgrids_.data() + first,
            static_cast<unsigned>(std::min(stack_size_, layers_.size() - first)), cells_.data()};
  }

  // Calls use(the stack's subgrids in one layer, that layer, whether they begin it, and end it).
  template <class Use>
  void for_layers(std::size_t first, const Use& use) const {
    const std::size_t last = first + stack_from(first).count;
    for (std::size_t begin = first, end = first; begin < last; begin = end) {
      const int layer = layers_[begin];
      while (end < last && layers_[end] == layer) ++end;
      use({subgrids_.data() + begin, static_cast<unsigned>(end - begin),
           cells_.data() + (begin - first) * depths_.size()},
          layer, begin == 0 || layers_[begin - 1] != layer,
          end == layers_.size() || layers_[end] != layer);
    }
  }

  Plan<Real> plan_{};
  std::vector<int> layers_;  // Of each subgrid, ascending.
  double layer_count_ = 0;
  std::size_t stack_size_ = 0;
  gpu::Array<double> uvw_m_, frequency_hz_, depths_;
  gpu::Array<Real> tapers_, image_;
  gpu::Array<Pair<Real>> jones_, values_, grid_, cells_;
  gpu::Array<Stretch> stretches_;
  gpu::Array<Subgrid> subgrids_;
  std::function<void(int)> transform_grid_, transform_stack_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  std::vector<Parameter> parameters = image_domain_parameters();
  parameters.push_back(
      Parameter::integer("subgrids", 4096, 1, 1 << 20, "Subgrids that are transformed together"));
  registry.add(wide_field_imager<ImageDomainOnDevice>({
      .name = "cuda-idg",
      .idea = "Image-domain gridding with the sums, the screens and all transforms on a GPU",
      .parameters = parameters,
      .threaded = true,
      .backend = "cuda",
  }));
}

}  // namespace fringe::wide_field::cuda
