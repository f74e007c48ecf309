#include "kernels/wide_field/engine/costs.hpp"

#include "kernels/wide_field/engine/loops.hpp"

namespace fringe::wide_field {
namespace {

// For each point.
constexpr double point_ns = 2;
constexpr double sheet_ns = 3;
constexpr double spread_tap_ns = 0.42;
constexpr double interpolated_tap_ns = 0.22;
constexpr double stacked_point_ns = 6;
constexpr double stacked_row_ns = 1.2;
constexpr double run_ns = 45;
constexpr double plane_ns = 500;
// For each vector of complex numbers.
constexpr double subgrid_stage_ns = 0.75;  // Along one axis, times the logarithm of the side.
constexpr double tile_ns = 3;
constexpr double patch_ns = 9;
constexpr double long_stage_ns = 1.5;
constexpr double strip_ns = 10;
constexpr double pixel_ns = 8;
constexpr double phasor_ns = 4;
constexpr double screen_ns = 25;
// What slows a tower whose memory is this many times the second cache's megabyte.
double beyond_cache(double bytes) { return 1 + 0.04 * std::max(0.0, std::log2(bytes / 0.9e6)); }

}  // namespace

double Costs::box_wavelengths(const Recipe& recipe) const {
  return recipe.box / (std::sqrt(1.0 * recipe.grid_width * recipe.grid_height) * field_.pixel_rad);
}

double Costs::boxes(const Recipe& recipe, double planes) {
  return coverage_.boxes(box_wavelengths(recipe), planes * recipe.plane_step);
}

double Costs::occupied_layers(const Recipe& recipe, double planes) {
  const double all = std::ceil(request_.survey.reach[2] / (planes * recipe.plane_step) + 0.5);
  return std::min(all, static_cast<double>(request_.problem.values));
}

double Costs::subgrid_vectors(const Recipe& recipe) const {
  return 1.0 * recipe.subgrid * recipe.subgrid / request_.lanes;
}

// The nodes of compressed channels lie far apart, so each meets cells that may have left the cache.
double Costs::scattered() const {
  return 1 - static_cast<double>(request_.points) / static_cast<double>(request_.problem.values);
}

double Costs::of_points(const Recipe& recipe) const {
  const double support = recipe.support();
  const double vectors = std::ceil(support / request_.lanes);
  const double tap_ns =
      request_.problem.direction == Direction::invert ? spread_tap_ns : interpolated_tap_ns;
  // Scattered points wait for the cache, and gain nothing from fewer vectors.
  const double rows =
      std::lerp(footprint_rows(recipe.support(), recipe.sheet_rows), support, scattered());
  const double each =
      recipe.method == Method::stacking
          ? recipe.w_support() * (stacked_point_ns + vectors * support * stacked_row_ns)
          : point_ns + recipe.sheets * (sheet_ns + support * rows * tap_ns);
  return static_cast<double>(request_.points) * each;
}

double Costs::of_layers(const Recipe& recipe, double layers) const {
  const double width = recipe.grid_width;
  const double columns =
      std::min(width, 2 * request_.survey.reach[0] * width * field_.pixel_rad + 128);
  // The lowest layer has half the columns, and takes the rows in pairs.
  const double halved = layers - 0.5;
  const double along_v =
      0.8 * columns * (recipe.column_cost * long_stage_ns + field_.height * strip_ns);
  const double along_u =
      field_.height * (recipe.row_cost * long_stage_ns + field_.width * pixel_ns);
  return static_cast<double>(request_.batches) * halved * (along_v + along_u) / request_.lanes;
}

double Costs::of_towers(const Recipe& recipe) {
  const double w_support = recipe.w_support(), side = recipe.subgrid;
  const double towers = boxes(recipe, recipe.height);
  const double started = std::max(towers, boxes(recipe, 1));
  const double planes =
      std::min(towers * (recipe.height + w_support - 1),
               std::max(started + towers * (w_support - 1), boxes(recipe, w_support) * w_support));
  const double tile = tile_cells(recipe.box, recipe.support());
  const double vectors = subgrid_vectors(recipe);
  const double along_axis = vectors * std::log2(side) * subgrid_stage_ns;
  const double moving = tile * tile / request_.lanes * tile_ns *
                        std::max(1.0, request_.lanes / 2.0 / recipe.slab_planes) / 2 /
                        recipe.sheet_rows;
  const double sheet_bytes = request_.real_bytes * tile * tile * request_.lanes / recipe.sheet_rows;
  const double bytes = recipe.sheets * sheet_bytes +
                       request_.real_bytes * 2 * side * (2 * side + tile * recipe.slab_planes);
  const double in_towers = planes * (along_axis * (1 + 0.8 * tile / side) + moving + plane_ns) +
                           towers * (2 * along_axis + vectors * patch_ns);
  const double cuts = std::min(
      static_cast<double>(request_.points),
      coverage_.crossings(box_wavelengths(recipe), recipe.slab_planes * recipe.plane_step));
  const double missing = 1 + 0.5 * scattered() * std::max(0.0, std::log2(sheet_bytes / 0.7e6));
  return of_points(recipe) * missing + in_towers * beyond_cache(bytes) + cuts * run_ns +
         of_layers(recipe, occupied_layers(recipe, recipe.height)) +
         (recipe.height + w_support) / 4 * vectors * screen_ns;
}

double Costs::of_stacking(const Recipe& recipe) {
  const double patches =
      std::max(boxes(recipe, 1), boxes(recipe, recipe.w_support()) * recipe.w_support());
  return of_points(recipe) + patches * subgrid_vectors(recipe) * patch_ns +
         of_layers(recipe, occupied_layers(recipe, 1) + recipe.w_support() - 0.5);
}

double Costs::of_image_domain(const Recipe& recipe) {
  const double of_tower = 2 * std::log2(recipe.subgrid) * subgrid_stage_ns + patch_ns;
  return subgrid_vectors(recipe) *
             (static_cast<double>(request_.points) * phasor_ns + boxes(recipe, 1) * of_tower) +
         of_layers(recipe, occupied_layers(recipe, 1));
}

}  // namespace fringe::wide_field
