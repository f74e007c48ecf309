// Between the points of a box and its patch of the grid, by the recipe's method.
#pragma once

#include <memory>

#include "kernels/wide_field/engine/layer.hpp"
#include "kernels/wide_field/engine/recipe.hpp"

namespace fringe::wide_field {

template <class Real>
class PatchMaker {
 public:
  // Keeps references to the first two.
  PatchMaker(const WideFieldProblem& problem, const Recipe& recipe, const Boxes& boxes, Isa isa);

  // Before each batch, whose runs count rows from `first_row`.
  void start(const Points<Real>& points, std::size_t first_row);

  // The calling thread's.
  Patch<Real> patch() { return scratch().patch; }
  // The tasks share their box. There are several only in stacking, where `layer` is a plane.
  void grid(std::span<const Task> tasks, std::int64_t layer);
  void degrid(std::span<const Task> tasks, std::int64_t layer);

  // Since the last call.
  std::uint64_t take_transformed_planes();

 private:
  struct Thread {
    explicit Thread(const Recipe& recipe, int lanes);

    Buffer<Chunk<Real>> chunk{1};
    PatchMemory<Real> patch;
    Buffer<Real> image, halves, lines, tile;
    Buffer<std::uint32_t> occupied;
    bool is_clear = true;
    std::uint64_t transformed_planes = 0;
  };

  // A pixel of a subgrid's image, from -1/2 to 1/2 of the padded field.
  struct Pixel {
    int x;
    int y;
  };

  Scratch<Real> scratch();
  Pixel pixel_at(std::size_t index) const;
  double r2_at(double x2, double y2) const;
  void make_subgrid_tables();
  void make_window_tables();
  void make_screens();
  void make_directions();
  void apply_jones(const Task& task, bool inverts, Real* image) const;

  const WideFieldProblem& problem_;
  const Recipe& recipe_;
  PointLoops<Real> point_loops_;
  TowerLoops<Real> tower_loops_;
  int lanes_;
  std::size_t pixels_;
  Buffer<Real> twiddles_, ramp_, uv_taps_, w_taps_, screens_;
  std::vector<double> directions_;
  std::vector<std::array<Complex, 4>> jones_;  // [station][pixel]
  BoxWork<Real> work_;
  std::size_t first_row_ = 0;
  std::vector<std::unique_ptr<Thread>> threads_;
};

}  // namespace fringe::wide_field
