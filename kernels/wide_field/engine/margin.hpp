// How much room a subgrid needs around its box. A plane's phase screen spreads each footprint, and
// what it spreads past the subgrid's edge comes back in at the other.
#pragma once

#include "kernels/wide_field/engine/recipe.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

// In cells, by a formula that is quick enough for a search. It may be infinite.
double estimated_margin(const Recipe& recipe, const Field& field, double tolerance);

// Sets the recipe's margin and squares, by following a point at the top of a tower through its taps
// and screens. It tries several ways of bending the screen, and takes the best.
void fit_margin(Recipe& recipe, const Field& field, Direction direction, double tolerance);

}  // namespace fringe::wide_field
