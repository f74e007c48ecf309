#include "kernels/wide_field/engine/planner.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "kernels/wide_field/engine/costs.hpp"
#include "kernels/wide_field/engine/layer.hpp"
#include "kernels/wide_field/engine/margin.hpp"
#include "kernels/wide_field/engine/rounding.hpp"

namespace fringe::wide_field {
namespace {

constexpr std::array subgrid_sides{32, 64, 96, 128, 192, 256};
constexpr int least_box = 4;
constexpr int stacking_subgrid = 64;
constexpr double most_uv_oversampling = 4;
constexpr double most_screen_bytes = 32e6;
// A cell takes a notable part of the points within so many cells of a grid without oversampling,
// and within so many times the w that turns the corner's phase once. In image-domain gridding,
// each pixel of a subgrid sums its whole box.
constexpr double window_cells = 2.4;
constexpr double window_turns = 1.7;
constexpr double box_cells = 24;
// In a snapshot, w is nearly linear in u and v. The error of the window in w then gathers in ghosts
// of the bright sources, and a sample of pixels that meets one sees more than the image's mean.
constexpr double ghost_factor = 2;

class Planner {
 public:
  Planner(const PlanRequest& request, double summed_cells)
      : request_(request),
        problem_(request.problem),
        field_(problem_),
        // Work in double takes about four times as long, and so repays a larger sample.
        coverage_(problem_, request.survey, request.real_bytes == 4 ? 1 << 14 : 1 << 16),
        costs_(request, coverage_),
        rounding_(problem_.epsilon, request.real_bytes, terms_of_a_cell(summed_cells)) {}

  Recipe with_windows(bool allows_towers) {
    const std::vector<Recipe> candidates = window_pairs();
    if (candidates.empty()) refuse();
    if (!is_given("subgrid") && !is_given("sheet_rows")) {
      for (const Recipe& candidate : candidates) try_stacking(candidate);
    }
    Recipe chosen = best_;
    double cost = best_cost_;
    // Each round corrects the estimate of the margin by what the round before has found.
    double excess = 0;
    for (int round = 0; allows_towers && round < 6; ++round) {
      best_cost_ = cost;
      for (Recipe candidate : candidates) {
        for (; candidate.sheet_rows <= sheet_rows_for(candidate); ++candidate.sheet_rows) {
          if (allows("sheet_rows", candidate.sheet_rows)) try_towers(candidate, excess);
        }
      }
      if (best_cost_ == cost) break;
      add_taps(best_);
      const int estimated = best_.margin;
      fit_margin(best_, field_, problem_.direction, Shares::margin * problem_.epsilon);
      best_.box = best_.subgrid - 2 * best_.margin - best_.support() + 1;
      const double fitted_cost = best_.box >= least_box ? costs_.of_towers(best_) : HUGE_VAL;
      if (fitted_cost < cost) std::tie(chosen, cost) = std::pair(best_, fitted_cost);
      if (fitted_cost < 1.03 * best_cost_) break;
      excess += std::min(best_.margin - estimated, 8 << round);
    }
    if (cost == HUGE_VAL) refuse();
    if (chosen.method == Method::stacking) add_taps(chosen);
    return chosen;
  }

  // The taper falls to epsilon between the image's edge and the padded field's.
  Recipe image_domain() {
    for (const double oversampling : {1.25, 1.5, 2.0, 3.0}) {
      if (!allows("oversampling", oversampling)) continue;
      Recipe recipe = on_grid(oversampling);
      recipe.method = Method::image_domain;
      const double root = std::sqrt(1 - 1 / (oversampling * oversampling));
      recipe.taper = std::log(4 / problem_.epsilon) / root;
      const double amplification = std::exp(2 * recipe.taper * (1 - root)) / 4;
      const double across = std::max(recipe.grid_width, recipe.grid_height) * field_.pixel_rad;
      if (rounding_.error() * std::max(1.0, amplification) > 0.7 * problem_.epsilon ||
          across > 1.35)
        continue;
      // A w shifts the far edge of the padded field by this many cells for each wavelength.
      const double shift = across * across / 2 / std::sqrt(1 - across * across / 2);
      const int fixed = static_cast<int>(std::ceil(
          recipe.taper / std::numbers::pi + 2 * problem_.screens.radius_wavelengths * across + 1));
      for (const int side : subgrid_sides) {
        for (int room = 1; allows("subgrid", side); room += 1 + room / 4) {
          recipe.subgrid = side;
          recipe.margin = fixed + room;
          recipe.box = side - 2 * recipe.margin;
          recipe.plane_step = 2 * room / shift;
          if (recipe.box < least_box) break;
          keep(recipe, costs_.of_image_domain(recipe));
        }
      }
    }
    if (best_cost_ == HUGE_VAL) refuse();
    return best_;
  }

 private:
  // Predicting has no long sums.
  double terms_of_a_cell(double summed_cells) const {
    if (problem_.direction == Direction::predict || problem_.values == 0) return 0;
    const double across = std::sqrt(1.0 * field_.width * field_.height) * field_.pixel_rad;
    return coverage_.crowding(summed_cells / across, window_turns / field_.depth()) *
           static_cast<double>(request_.points) / static_cast<double>(problem_.values);
  }

  double given(const char* name) const {
    if (!request_.settings.has(name)) return 0;
    const Value& value = request_.settings.values().at(name);
    return std::holds_alternative<double>(value)
               ? std::get<double>(value)
               : static_cast<double>(std::get<std::int64_t>(value));
  }
  bool is_given(const char* name) const { return given(name) != 0; }
  bool allows(const char* name, double value) const {
    return !is_given(name) || given(name) == value;
  }

  [[noreturn]] void refuse() const {
    std::string fixed;
    for (const auto& list : {window_parameters(), subgrid_parameters()}) {
      for (const Parameter& parameter : list) {
        if (is_given(parameter.name.c_str()))
          fixed += fmt::format(" and {}={}", parameter.name, given(parameter.name.c_str()));
      }
    }
    const char* remedy = request_.real_bytes == 4 ? "use precision=f64" : "use another variant";
    throw Unsuited(fmt::format("it cannot meet epsilon={} on this field with precision=f{}{}; {}",
                               problem_.epsilon, 8 * request_.real_bytes, fixed,
                               fixed.empty() ? remedy : "leave its parameters at 0"));
  }

  void add_taps(Recipe& recipe) const {
    recipe.uv_taps = uv_taps(*recipe.uv_window);
    recipe.w_taps = w_taps(*recipe.w_window, Shares::polynomials * problem_.epsilon);
  }

  Recipe on_grid(double oversampling) const {
    const int width = quick_transform_length(oversampling * field_.width);
    const int height = quick_transform_length(oversampling * field_.height);
    return {.grid_width = width,
            .grid_height = height,
            .row_cost = transform_cost(width),
            .column_cost = transform_cost(height),
            .task_points = rounding_.task_points};
  }

  void keep(const Recipe& recipe, double cost) {
    if (cost >= best_cost_) return;
    best_ = recipe;
    best_cost_ = cost;
  }

  // The errors of the three axes have different shapes over an image. In one value they may add up.
  // It gives how many times the usual rounding would still meet epsilon.
  double room_for_rounding(const WindowShape& uv, const WindowShape& w,
                           double amplification) const {
    const double in_uv = uv.error(problem_.direction), in_w = w.error(problem_.direction);
    const double windows = problem_.direction == Direction::invert
                               ? std::sqrt(2 * in_uv * in_uv + std::pow(ghost_factor * in_w, 2))
                               : 2 * in_uv + in_w;
    const double allowed = Shares::windows_and_rounding * problem_.epsilon;
    return std::sqrt(std::max(0.0, allowed * allowed - windows * windows)) /
           (rounding_.error() * amplification);
  }

  // For each oversampling in uv its two narrowest windows that can serve, and with each of those
  // the narrowest for each oversampling in w.
  std::vector<Recipe> window_pairs() const {
    const int widest = request_.real_bytes == 4 ? max_support_in<float> : max_support_in<double>;
    std::vector<double> amplifications;
    for (const WindowShape& shape : window_shapes())
      amplifications.push_back(shape.amplification(problem_.direction));
    const auto amplification = [&](const WindowShape& shape) {
      return amplifications[&shape - window_shapes().data()];
    };
    std::vector<Recipe> pairs;
    std::map<double, int> served;
    for (const WindowShape& uv : window_shapes()) {
      if (uv.support > widest || uv.oversampling > most_uv_oversampling ||
          uv.error(problem_.direction) > problem_.epsilon || served[uv.oversampling] == 2 ||
          !allows("support", uv.support) || !allows("oversampling", uv.oversampling))
        continue;
      Recipe recipe = on_grid(uv.oversampling);
      recipe.uv_window = &uv;
      for (const WindowShape& w : window_shapes()) {
        if ((recipe.w_window != nullptr && recipe.w_window->oversampling == w.oversampling) ||
            !allows("w_support", w.support) || !allows("w_oversampling", w.oversampling))
          continue;
        const double room =
            room_for_rounding(uv, w, std::pow(amplification(uv), 2) * amplification(w));
        if (room < 1) continue;
        // Each step of a chain adds about half a unit in the last place.
        recipe.chain = static_cast<int>(std::min(1 + rounding_.ulps * (room - 1), 1e3));
        recipe.w_window = &w;
        recipe.plane_step = 1 / (w.oversampling * field_.depth());
        pairs.push_back(recipe);
      }
      served[uv.oversampling] += recipe.w_window != nullptr ? 1 : 0;
    }
    return pairs;
  }

  void try_stacking(Recipe recipe) {
    recipe.method = Method::stacking;
    recipe.subgrid = stacking_subgrid;
    recipe.box = recipe.subgrid - recipe.support() + 1;
    if (costs_.of_points(recipe) + costs_.of_layers(recipe, recipe.w_support()) < best_cost_)
      keep(recipe, costs_.of_stacking(recipe));
  }

  // The most. Two need the window in w to fit into half a vector.
  int sheet_rows_for(const Recipe& recipe) const {
    return 4 * recipe.w_support() <= request_.lanes ? most_sheet_rows(request_.lanes) : 1;
  }

  void try_towers(Recipe recipe, double excess) {
    const int sheet_slots = request_.lanes / 2 / recipe.sheet_rows, w_support = recipe.w_support();
    const double planes = request_.survey.reach[2] / recipe.plane_step;
    const int fewest_sheets = (w_support + sheet_slots - 1) / sheet_slots;
    recipe.sheets = fewest_sheets;
    const double of_points = costs_.of_points(recipe);
    const double tolerance = Shares::margin * problem_.epsilon;
    int last_height = 0;
    for (auto next = static_cast<std::int64_t>(std::max(1.0, given("layers"))); last_height != 1;
         next += 1 + next / 6) {
      const auto layers = static_cast<double>(next);
      if (of_points + costs_.of_layers(recipe, layers) >= best_cost_ || !allows("layers", layers))
        break;
      const double height = std::floor(planes / (layers - 0.5) * (1 + 1e-9)) + 1;
      if (height > 1e4 || height == last_height) continue;
      last_height = recipe.height = static_cast<int>(height);
      const double margin = std::round(estimated_margin(recipe, field_, tolerance) + excess);
      for (const int side : subgrid_sides) {
        const double box = side - 2 * margin - recipe.support() + 1;
        const double screen_bytes = (height + w_support) * side * side / 2 * request_.real_bytes;
        if (box < least_box || screen_bytes > most_screen_bytes || !allows("subgrid", side))
          continue;
        recipe.subgrid = side;
        recipe.margin = static_cast<int>(margin);
        recipe.box = static_cast<int>(box);
        for (recipe.sheets = fewest_sheets; recipe.sheets <= fewest_sheets + 1; ++recipe.sheets) {
          recipe.slab_planes =
              std::min(recipe.sheets * sheet_slots - w_support + 1, max_slab_planes);
          keep(recipe, costs_.of_towers(recipe));
          if (recipe.slab_planes > 1 || recipe.sheet_rows > 1) break;
        }
      }
    }
  }

  const PlanRequest& request_;
  const WideFieldProblem& problem_;
  Field field_;
  Coverage coverage_;
  Costs costs_;
  Rounding rounding_;
  Recipe best_;
  double best_cost_ = HUGE_VAL;
};

}  // namespace

std::vector<Parameter> window_parameters() {
  return {Parameter::integer("support", 0, 2, max_support, "Cells under the window").or_chosen(),
          Parameter::real("oversampling", 0, 1.25, most_uv_oversampling,
                          "Grid over image: 1.25, 1.375, 1.5, 1.75, 2, 2.5, 3 or 4")
              .or_chosen(),
          Parameter::integer("w_support", 0, 2, max_support, "Planes under the window").or_chosen(),
          Parameter::real("w_oversampling", 0, 1.25, 10,
                          "The same for the w-planes, where it may also be 6 or 10")
              .or_chosen()};
}

std::vector<Parameter> subgrid_parameters() {
  return {
      Parameter::integer("subgrid", 0, subgrid_sides.front(), subgrid_sides.back(),
                         "Side of a subgrid: 32, 64, 96, 128, 192 or 256")
          .or_chosen(),
      Parameter::integer("layers", 0, 1, 100'000, "Transforms of the whole grid").or_chosen(),
      Parameter::integer("sheet_rows", 0, 1, 2,
                         "Rows of cells in a vector; 2 needs f32, AVX-512 and w_support up to 4")
          .or_chosen()};
}

std::vector<Parameter> image_domain_parameters() {
  Parameter oversampling = window_parameters()[1];
  oversampling.help = "Grid over image: 1.25, 1.5, 2 or 3";
  return {oversampling, subgrid_parameters()[0]};
}

Recipe plan_towers(const PlanRequest& request) {
  return Planner(request, window_cells).with_windows(true);
}
Recipe plan_stacking(const PlanRequest& request) {
  return Planner(request, window_cells).with_windows(false);
}
Recipe plan_image_domain(const PlanRequest& request) {
  return Planner(request, box_cells).image_domain();
}

}  // namespace fringe::wide_field
