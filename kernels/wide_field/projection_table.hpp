// The table of w-kernels that W-projection needs to meet an epsilon.
#pragma once

#include "kernels/wide_field/engine/rows.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

struct ProjectionTable {
  // For w from 0 to the survey's reach. Throws Unsuited if the table would be too large.
  ProjectionTable(const WideFieldProblem& problem, const Survey& survey);

  double taper_at(double cycles_per_cell) const {
    return std::exp(taper * (std::sqrt(1 - 4 * cycles_per_cell * cycles_per_cell) - 1));
  }
  // Of a point at these cells and this w, if the grid's cell `origin` is at u = v = 0.
  Footprint footprint(double u, double v, double w, int origin) const;

  int grid_width = 0;
  int grid_height = 0;
  double taper = 0;
  double plane_step = 0;
  KernelTable kernels;

 private:
  void fill_plane(std::size_t plane, double pixel_rad);
};

}  // namespace fringe::wide_field
