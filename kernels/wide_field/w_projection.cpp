// The SOW's method, on the default gridder and degridder: one convolution for each visibility with
// a kernel from a table, which here holds a taper and is as fine as epsilon needs. The table grows
// as the cube of 1 / epsilon, so it serves only a rough image of a narrow field.
#include "fringe/degridding.hpp"
#include "fringe/error.hpp"
#include "fringe/gridding.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/wide_field/engine/layer.hpp"
#include "kernels/wide_field/engine/rows.hpp"
#include "kernels/wide_field/projection_table.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field {
namespace {

template <class Real>
class Projection final : public WideFieldImager<Real> {
 public:
  explicit Projection(const Registry& registry) : registry_(registry) {}

  void prepare(const WideFieldProblem& problem, const Settings& settings) override {
    problem_ = problem;
    settings_ = settings;
    gridder_.reset();
    degridder_.reset();
    const Survey survey(problem);
    const ProjectionTable& table = table_.emplace(problem, survey.reach[2]);
    const double per_u = table.grid_width * problem.pixel_rad,
                 per_v = table.grid_height * problem.pixel_rad;
    const double reach =
        std::max(survey.reach[0] * per_u, survey.reach[1] * per_v) + table.kernels.support + 2;
    if (2 * reach > Grid::max_side || problem.values >> 32 != 0)
      throw Unsuited("the gridder cannot hold so large a problem");
    const int origin = static_cast<int>(reach);
    require_memory(48 * static_cast<double>(problem.values), "the footprints of W-projection");
    footprints_.resize(problem.values);
    convolved_.resize(problem.values);
    for_values([&](std::size_t index, const std::array<double, 3>& uvw_m, double hertz) {
      const double per_m = (uvw_m[2] < 0 ? -hertz : hertz) / WideFieldProblem::light_m_per_s;
      footprints_[index] =
          table.footprint(uvw_m[0] * per_m * per_u, uvw_m[1] * per_m * per_v,
                          std::min(uvw_m[2] * per_m, table.kernels.plane_w.back()), origin);
    });
    geometry_ = {2 * origin, footprints_.span(), &table.kernels};
    tiles_ = uv::covered_tiles(geometry_);
    grid_.emplace(geometry_.grid_side, precision_of(settings), GridStorage::tiled).reserve(tiles_);
    corners_.clear();
    for (const std::uint32_t tile : tiles_)
      corners_.push_back({grid_->box_of(tile).x - origin, grid_->box_of(tile).y - origin});
    layer_.emplace(Field(problem), table.grid_width, table.grid_height,
                   Correction{[&](double x) { return 1 / table.taper_at(x); }},
                   isa_named(settings.text("isa")));
    layer_->begin(0, corners_, Grid::tile_side);
    problem.direction == Direction::invert ? start(gridder_, "gridding")
                                           : start(degridder_, "degridding");
  }

  void invert(std::span<const std::complex<Real>> values, std::span<Real> image) override {
    start(gridder_, "gridding");
    for_values([&](std::size_t index, const std::array<double, 3>& uvw_m, double /*hertz*/) {
      convolved_[index] = uvw_m[2] < 0 ? values[index] : std::conj(values[index]);
    });
    grid_->clear();
    gridder_->run(convolved_.span(), *grid_);
    layer_->clear();
    for_tiles([&](std::span<std::complex<Real>> cells, const Patch<Real>& patch, Corner corner) {
      for (std::size_t n = 0; n < cells.size(); ++n) {
        cell_of(patch, n)[0] = cells[n].real();
        cell_of(patch, n)[patch.imaginary] = cells[n].imag();
      }
      layer_->add(patch, corner);
    });
    layer_->to_image(image, false);
  }

  void predict(std::span<const Real> image, std::span<std::complex<Real>> values) override {
    start(degridder_, "degridding");
    layer_->from_image(image);
    for_tiles([&](std::span<std::complex<Real>> cells, const Patch<Real>& patch, Corner corner) {
      layer_->read(corner, patch);
      for (std::size_t n = 0; n < cells.size(); ++n)
        cells[n] = {cell_of(patch, n)[0], cell_of(patch, n)[patch.imaginary]};
    });
    degridder_->run(*grid_, convolved_.span());
    for_values([&](std::size_t index, const std::array<double, 3>& uvw_m, double /*hertz*/) {
      values[index] =
          std::complex<Real>(uvw_m[2] < 0 ? convolved_[index] : std::conj(convolved_[index]));
    });
  }

  std::optional<double> executed_flops() const override {
    const GridOperator& used = gridder_ ? static_cast<GridOperator&>(*gridder_) : *degridder_;
    const double textbook =
        8 * static_cast<double>(problem_.values * table_->kernels.taps_per_kernel());
    return used.executed_flops().value_or(textbook) + layer_->flops();
  }

  std::vector<Counter> counters() const override {
    const KernelTable& kernels = table_->kernels;
    return {{"chosen_support", kernels.support, "cells"},
            {"chosen_table_oversampling", kernels.oversampling, "offsets"},
            {"chosen_grid_width", table_->grid_width, "cells"},
            {"table_bytes", static_cast<double>(kernels.taps.span().size_bytes()), "B"}};
  }

 private:
  template <class Operator>
  void start(std::unique_ptr<Operator>& variant, const char* kernel) {
    if (variant) return;
    const VariantInfo& info = registry_.variant(kernel, "default");
    Settings settings = settings_;
    for (const Parameter& parameter : info.parameters)
      settings.set(parameter.name, parameter.default_value);
    variant = variant_as<Operator>(info.create(settings));
    variant->prepare(geometry_, settings);
  }

  template <class Use>
  void for_values(const Use& use) const {
    const std::vector<RowRange> parts =
        split_rows(problem_, {0, problem_.rows(), 0, problem_.values}, team_size());
    parallel_for(parts.size(), [&](std::size_t part) {
      std::size_t index = parts[part].first_value;
      for (std::size_t row = parts[part].begin; row < parts[part].end; ++row) {
        for (const double hertz : problem_.channels_of(row))
          use(index++, problem_.uvw_m[row], hertz);
      }
    });
  }

  static Real* cell_of(const Patch<Real>& patch, std::size_t index) {
    return patch.cells + index / Grid::tile_side * 2 * patch.imaginary + index % Grid::tile_side;
  }

  template <class Use>
  void for_tiles(const Use& use) {
    parallel_ranges(tiles_.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
      PatchMemory<Real> memory(Grid::tile_side);
      for (; n < end; ++n) use(uv::cells_of<Real>(*grid_, tiles_[n]), memory.patch(), corners_[n]);
    });
  }

  const Registry& registry_;
  WideFieldProblem problem_;
  Settings settings_;
  std::optional<ProjectionTable> table_;
  Buffer<Footprint> footprints_;
  Buffer<Complex> convolved_;  // The values as the gridder takes them.
  Geometry geometry_;
  std::vector<std::uint32_t> tiles_;
  std::vector<Corner> corners_;
  std::optional<Grid> grid_;
  std::optional<Layer<Real>> layer_;
  std::unique_ptr<Gridder> gridder_;
  std::unique_ptr<Degridder> degridder_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add({
      .name = "w-projection",
      .idea =
          "The SOW's convolution with a table of w-kernels, tapered and as fine as epsilon needs",
      .threaded = true,
      .dispatches_isa = true,
      .kernel = "wide-field",
      .precisions = {"f64", "f32"},
      .create = [&registry](const Settings& settings) -> std::unique_ptr<Variant> {
        if (precision_of(settings) == Precision::f32)
          return std::make_unique<Projection<float>>(registry);
        return std::make_unique<Projection<double>>(registry);
      },
  });
}

}  // namespace fringe::wide_field
