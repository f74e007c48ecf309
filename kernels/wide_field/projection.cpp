#include "kernels/wide_field/projection.hpp"

#include "fringe/degridding.hpp"
#include "fringe/error.hpp"
#include "kernels/gridding/kernel.hpp"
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
  Projection(const VariantInfo& gridder, const VariantInfo& degridder)
      : gridder_info_(gridder), degridder_info_(degridder) {}

  void prepare(const WideFieldProblem& problem, const Settings& settings) override {
    problem_ = problem;
    settings_ = settings;
    gridder_.reset();
    degridder_.reset();
    const Survey survey(problem);
    const ProjectionTable& table = table_.emplace(problem, survey);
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
    layer_.emplace(Field(problem), table.grid_width, table.grid_height,
                   Correction{[&](double x) { return 1 / table.taper_at(x); }},
                   isa_named(settings.text("isa")));
    problem.direction == Direction::invert ? start_gridder() : start_degridder();
  }

  void invert(std::span<const std::complex<Real>> values, std::span<Real> image) override {
    start_gridder();
    for_values([&](std::size_t index, const std::array<double, 3>& uvw_m, double /*hertz*/) {
      convolved_[index] = uvw_m[2] < 0 ? values[index] : std::conj(values[index]);
    });
    grid_->clear();
    gridder_->run(convolved_.span(), *grid_);
    layer_->clear();
    for_tiles([&](std::uint32_t tile, const Patch<Real>& patch, Corner corner) {
      for_cells(tile, patch, [&](const std::complex<Real>* cell, Real* part) {
        part[0] = cell != nullptr ? cell->real() : 0;
        part[patch.imaginary] = cell != nullptr ? cell->imag() : 0;
      });
      layer_->add(patch, corner);
    });
    layer_->to_image(image, false);
  }

  void predict(std::span<const Real> image, std::span<std::complex<Real>> values) override {
    start_degridder();
    layer_->from_image(image);
    for_tiles([&](std::uint32_t tile, const Patch<Real>& patch, Corner corner) {
      layer_->read(corner, patch);
      for_cells(tile, patch, [&](std::complex<Real>* cell, const Real* part) {
        if (cell != nullptr) *cell = {part[0], part[patch.imaginary]};
      });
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
  // The grid is of the kind that the one in use takes, so the other has to start again.
  void start_gridder() {
    if (gridder_) return;
    degridder_.reset();
    start(gridder_, gridder_info_);
    if (gridder_->conjugates()) tiles_ = uv::with_mirror_images(*grid_, tiles_);
    make_room();
  }

  void start_degridder() {
    if (degridder_) return;
    gridder_.reset();
    start(degridder_, degridder_info_);
    make_room();
  }

  template <class Operator>
  void start(std::unique_ptr<Operator>& variant, const VariantInfo& info) {
    Settings settings = settings_;
    settings.set("method", std::string("w"));
    for (const Parameter& parameter : info.parameters) {
      if (!settings.has(parameter.name)) settings.set(parameter.name, parameter.default_value);
    }
    variant = variant_as<Operator>(info.create(settings));
    variant->prepare(geometry_, settings);
    grid_.emplace(geometry_.grid_side, precision_of(settings), variant->storage());
    tiles_ = uv::covered_tiles(geometry_);
  }

  void make_room() {
    grid_->reserve(tiles_);
    const int origin = geometry_.grid_side / 2;
    corners_.clear();
    for (const std::uint32_t tile : tiles_)
      corners_.push_back({grid_->box_of(tile).x - origin, grid_->box_of(tile).y - origin});
    layer_->begin(0, corners_, Grid::tile_side);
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

  // Calls use(a cell of the tile or null beyond the grid's edge, its real part in the patch).
  template <class Use>
  void for_cells(std::uint32_t tile, const Patch<Real>& patch, const Use& use) {
    const Grid::Box box = grid_->box_of(tile);
    for (int y = 0; y < Grid::tile_side; ++y) {
      auto* const row = y < box.height ? grid_->template cell<Real>(box.x, box.y + y) : nullptr;
      for (int x = 0; x < Grid::tile_side; ++x)
        use(row != nullptr && x < box.width ? row + x : nullptr,
            patch.cells + 2 * patch.imaginary * y + x);
    }
  }

  template <class Use>
  void for_tiles(const Use& use) {
    parallel_ranges(tiles_.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
      PatchMemory<Real> memory(Grid::tile_side);
      for (; n < end; ++n) use(tiles_[n], memory.patch(), corners_[n]);
    });
  }

  const VariantInfo& gridder_info_;
  const VariantInfo& degridder_info_;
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

std::unique_ptr<Variant> make_projection(const VariantInfo& gridder, const VariantInfo& degridder,
                                         const Settings& settings) {
  if (precision_of(settings) == Precision::f32)
    return std::make_unique<Projection<float>>(gridder, degridder);
  return std::make_unique<Projection<double>>(gridder, degridder);
}

}  // namespace fringe::wide_field
