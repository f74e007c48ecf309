// A model of the time that a recipe takes, in nanoseconds of one Zen 5 core. Only its ratios count,
// and they decide the speed and never the accuracy.
#pragma once

#include "kernels/wide_field/engine/coverage.hpp"
#include "kernels/wide_field/engine/planner.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

class Costs {
 public:
  Costs(const PlanRequest& request, Coverage& coverage)
      : request_(request), field_(request.problem), coverage_(coverage) {}

  // Two parts that are quick to know, and so let a search stop early.
  double of_points(const Recipe& recipe) const;
  double of_layers(const Recipe& recipe, double layers) const;

  double of_towers(const Recipe& recipe);
  double of_stacking(const Recipe& recipe);
  double of_image_domain(const Recipe& recipe);

 private:
  double scattered() const;
  double box_wavelengths(const Recipe& recipe) const;
  // The occupied boxes of the recipe's side that are `planes` high.
  double boxes(const Recipe& recipe, double planes);
  double occupied_layers(const Recipe& recipe, double planes);
  double subgrid_vectors(const Recipe& recipe) const;

  const PlanRequest& request_;
  Field field_;
  Coverage& coverage_;
};

}  // namespace fringe::wide_field
