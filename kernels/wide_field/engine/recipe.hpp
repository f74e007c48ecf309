// The parameters of a fast imager for one problem, and the tables that follow from them.
#pragma once

#include <vector>

#include "kernels/wide_field/engine/window.hpp"

namespace fringe::wide_field {

enum class Method { towers, stacking, image_domain };

struct Recipe {
  Method method = Method::towers;
  int grid_width = 0;
  int grid_height = 0;
  double row_cost = 0;  // transform_cost() of each.
  double column_cost = 0;
  double plane_step = 0;  // In wavelengths.
  int height = 1;         // The planes in which a layer's points may start.
  int subgrid = 0;
  int box = 0;
  int margin = 0;       // From a subgrid's first cell to its box's.
  int task_points = 0;  // The most that are summed into one patch.

  // For towers and stacking.
  const WindowShape* uv_window = nullptr;
  const WindowShape* w_window = nullptr;
  Taps uv_taps{};
  Taps w_taps{};

  // For towers.
  int sheets = 0;
  int sheet_rows = 1;  // The rows of cells that share a vector.
  int slab_planes = 1;
  int chain = 1;                  // The most planes in a row whose screens follow from one another.
  std::vector<double> squares{};  // x² at each pixel from 0 to subgrid / 2, bent to be periodic.

  // For image-domain gridding: the taper is exp(taper · (sqrt(1 - 4 x²) - 1)).
  double taper = 0;

  int support() const { return uv_window != nullptr ? uv_window->support : 1; }
  int w_support() const { return w_window != nullptr ? w_window->support : 1; }
};

// What each approximation may add to the error, as a share of epsilon. Errors of different origin
// add in squares, and the first two are bounds that a mean over the data stays well below.
struct Shares {
  static constexpr double compression = 0.3;
  static constexpr double margin = 0.3;
  static constexpr double polynomials = 0.1;
  static constexpr double windows_and_rounding = 0.85;
};

}  // namespace fringe::wide_field
