#include "kernels/wide_field/engine/patch_maker.hpp"

#include "support/parallel.hpp"

namespace fringe::wide_field {

template <class Real>
PatchMaker<Real>::Thread::Thread(const Recipe& recipe, int lanes) : patch(recipe.subgrid) {
  if (recipe.method == Method::stacking) return;
  const std::size_t side = recipe.subgrid, tile_side = tile_cells(recipe.box, recipe.support());
  image.resize(4 * side * side);
  halves.resize(2 * side * (side + 1) * recipe.slab_planes);
  lines.resize(2 * (max_slab_planes * side + std::size_t{2} * block_cells) * lanes);
  tile.resize((recipe.sheets * tile_side + 1) * tile_stride(static_cast<int>(tile_side)) * lanes);
  occupied.resize(recipe.height + recipe.w_support());
}

template <class Real>
PatchMaker<Real>::PatchMaker(const WideFieldProblem& problem, const Recipe& recipe,
                             const Boxes& boxes, Isa isa)
    : problem_(problem),
      recipe_(recipe),
      point_loops_(FRINGE_FOR_ISA(isa, wide_field_point_loops<Real>)()),
      tower_loops_(FRINGE_FOR_ISA(isa, wide_field_tower_loops<Real>)()),
      lanes_(FRINGE_FOR_ISA(isa, wide_field_layer_loops<Real>)().lanes),
      pixels_(static_cast<std::size_t>(recipe.subgrid) * recipe.subgrid),
      threads_(team_size()) {
  if (recipe.method != Method::stacking) make_subgrid_tables();
  if (recipe.method != Method::image_domain) make_window_tables();
  if (recipe.method == Method::towers) make_screens();
  if (recipe.method == Method::image_domain) make_directions();
  work_ = {.boxes = boxes,
           .subgrid = {twiddles_.data(), ramp_.data()},
           .windows = {recipe.support(), recipe.w_support(), recipe.w_taps.terms, recipe.sheets,
                       recipe.sheet_rows, recipe.chain, uv_taps_.data(), w_taps_.data(),
                       screens_.data()},
           .directions = directions_.data()};
}

// The image is [lanes of y][x][lane], with both axes in the order that the transform leaves.
template <class Real>
auto PatchMaker<Real>::pixel_at(std::size_t index) const -> Pixel {
  const int side = recipe_.subgrid, element = static_cast<int>(index) / lanes_;
  const auto coordinate = [&](int position) {
    const int output = position / block_cells + side / block_cells * (position % block_cells);
    return output < side / 2 ? output : output - side;
  };
  return {coordinate(element % side),
          coordinate(element / side * lanes_ + static_cast<int>(index) % lanes_)};
}

template <class Real>
double PatchMaker<Real>::r2_at(double x2, double y2) const {
  const double width = recipe_.grid_width * problem_.pixel_rad;
  const double height = recipe_.grid_height * problem_.pixel_rad;
  return x2 * width * width + y2 * height * height;
}

template <class Real>
void PatchMaker<Real>::make_subgrid_tables() {
  const int side = recipe_.subgrid, radix = side / block_cells;
  twiddles_.resize(std::size_t{2} * side);
  for (int n = 0; n < side; ++n) {
    const int turns = n / radix * (n % radix);
    const std::complex<Real> root(turned(-1.0 * turns / side));
    twiddles_[2 * n] = root.real();
    twiddles_[2 * n + 1] = root.imag();
  }
  // It moves the box to the middle of the patch, normalises, and tapers.
  std::vector<Complex> along_axis(side);
  for (int x = -side / 2; x < side / 2; ++x) {
    const double taper = std::exp(recipe_.taper * (std::sqrt(1 - 4.0 * x * x / side / side) - 1));
    along_axis[x + side / 2] = turned(-1.0 * x * recipe_.margin / side) * (taper / side);
  }
  ramp_.resize(2 * pixels_);
  for (std::size_t index = 0; index < pixels_; index += lanes_) {
    const Complex of_x = along_axis[pixel_at(index).x + side / 2];
    for (int lane = 0; lane < lanes_; ++lane) {
      const std::complex<Real> factor(of_x * along_axis[pixel_at(index + lane).y + side / 2]);
      ramp_[2 * index + lane] = factor.real();
      ramp_[2 * index + lanes_ + lane] = -factor.imag();
    }
  }
}

template <class Real>
void PatchMaker<Real>::make_window_tables() {
  const Taps &uv = recipe_.uv_taps, &w = recipe_.w_taps;
  const bool stacks = recipe_.method == Method::stacking;
  const int width = stacks ? (uv.support + lanes_ - 1) / lanes_ * lanes_ : uv.support;
  uv_taps_.resize(static_cast<std::size_t>(uv.terms) * width);
  for (int n = 0; n < uv.terms * uv.support; ++n)
    uv_taps_[n / uv.support * width + n % uv.support] = static_cast<Real>(uv.factors[n].real());

  const int rows = recipe_.sheet_rows, sheet_slots = lanes_ / 2 / rows,
            slots = recipe_.sheets * sheet_slots;
  const int starts = stacks ? 1 : slots + recipe_.slab_planes;
  w_taps_.resize(std::size_t{2} * starts * w.terms * (stacks ? w.support : rows * slots));
  for (int start = 0; start < starts; ++start) {
    for (int n = 0; n < w.terms * w.support; ++n) {
      const int term = n / w.support, tap = n % w.support;
      int index = tap * w.terms + term;
      if (!stacks) {
        const int slot = (start + tap) % slots;
        index = ((slot / sheet_slots * starts + start) * w.terms + term) * rows * sheet_slots +
                slot % sheet_slots;
      }
      for (int row = 0; row < rows; ++row, index += sheet_slots) {
        w_taps_[2 * index] = static_cast<Real>(w.factors[n].real());
        w_taps_[2 * index + 1] = static_cast<Real>(w.factors[n].imag());
      }
    }
  }
}

// Only for the planes from the middle up, and for half of each row. The rest follows by symmetry.
template <class Real>
void PatchMaker<Real>::make_screens() {
  const int side = recipe_.subgrid, radix = side / block_cells;
  std::vector<double> turns;
  for (int group = 0; group < side / lanes_; ++group) {
    std::array<double, max_lanes> y2{};
    for (int lane = 0; lane < lanes_; ++lane)
      y2.at(lane) = recipe_.squares[std::abs(pixel_at(group * side * lanes_ + lane).y)];
    for (int entry = 0; entry < (radix + 1) * 8; ++entry) {
      const double x2 = recipe_.squares[entry / 8 + radix * (entry % 8)];
      for (int lane = 0; lane < lanes_; ++lane)
        turns.push_back(-n_minus_1(r2_at(x2, y2.at(lane))) * recipe_.plane_step);
    }
  }
  const int planes = recipe_.height + recipe_.w_support() - 1;
  const std::size_t stored = (planes + 1) / 2;
  screens_.resize(2 * turns.size() * (stored + 1));
  parallel_for(stored + 1, [&](std::size_t plane) {
    const double steps =
        plane == stored ? -1 : static_cast<double>(plane) + (planes % 2 == 0 ? 0.5 : 0);
    point_loops_.phasors(turns.data(), steps, turns.size(), &screens_[2 * turns.size() * plane]);
  });
}

template <class Real>
void PatchMaker<Real>::make_directions() {
  const WideFieldProblem::Screens& screens = problem_.screens;
  const std::size_t stations = problem_.has_screens() ? screens.stations : 0;
  require_memory(static_cast<double>(stations * pixels_ * sizeof jones_[0]), "the Jones screens");
  jones_.resize(stations * pixels_);
  directions_.resize(3 * pixels_);
  parallel_for(pixels_, [&](std::size_t index) {
    const Pixel pixel = pixel_at(index);
    const double x = 1.0 * pixel.x / recipe_.subgrid, y = 1.0 * pixel.y / recipe_.subgrid;
    double* const direction = &directions_[index / lanes_ * 3 * lanes_ + index % lanes_];
    direction[0] = x;
    direction[lanes_] = y;
    direction[2 * lanes_] = n_minus_1(r2_at(x * x, y * y)) * recipe_.plane_step;
    for (std::uint32_t station = 0; station < stations; ++station) {
      jones_[station * pixels_ + index] =
          screens.jones(station, x * recipe_.grid_width * problem_.pixel_rad,
                        y * recipe_.grid_height * problem_.pixel_rad);
    }
  });
}

template <class Real>
void PatchMaker<Real>::apply_jones(const Task& task, bool inverts, Real* image) const {
  if (!problem_.has_screens()) return;
  auto [p, q] = problem_.screens.row_stations[first_row_ + task.begin->row];
  // Exchanging the stations conjugates their product.
  if (inverts == static_cast<bool>(task.begin->mirrored)) std::swap(p, q);
  for (std::size_t index = 0; index < pixels_; ++index) {
    const Complex gain = stokes_i_gain(jones_[p * pixels_ + index], jones_[q * pixels_ + index]);
    Real* const re = image + 2 * index - index % lanes_;
    const std::complex<Real> product(gain * Complex(re[0], re[lanes_]));
    re[0] = product.real();
    re[lanes_] = product.imag();
  }
}

template <class Real>
void PatchMaker<Real>::start(const Points<Real>& points, std::size_t first_row) {
  work_.points = points;
  first_row_ = first_row;
  for (const std::unique_ptr<Thread>& thread : threads_) {
    if (thread) thread->is_clear = false;
  }
}

template <class Real>
Scratch<Real> PatchMaker<Real>::scratch() {
  std::unique_ptr<Thread>& own = threads_[thread_index()];
  if (!own) own = std::make_unique<Thread>(recipe_, lanes_);
  // Predicting leaves values in these, and a value that is not finite would outlive its batch.
  if (!std::exchange(own->is_clear, true)) {
    own->patch.clear();
    for (Buffer<Real>* array : {&own->tile, &own->lines}) std::ranges::fill(*array, 0);
  }
  return {own->chunk.data(), own->patch.patch(), own->image.data(),   own->halves.data(),
          own->lines.data(), own->tile.data(),   own->occupied.data()};
}

template <class Real>
void PatchMaker<Real>::grid(std::span<const Task> tasks, std::int64_t layer) {
  const Scratch<Real> memory = scratch();
  Thread& own = *threads_[thread_index()];
  if (recipe_.method == Method::stacking) {
    own.patch.clear();
    for (const Task& task : tasks)
      point_loops_.stack(work_, task, static_cast<int>(layer - task.layer), memory);
    return;
  }
  if (recipe_.method == Method::towers) {
    own.transformed_planes += tower_loops_.grid(work_, tasks[0], memory);
  } else {
    point_loops_.sum_image(work_, tasks[0], memory);
    apply_jones(tasks[0], true, memory.image);
  }
  tower_loops_.image_to_patch(work_.subgrid, memory);
  ++own.transformed_planes;
}

template <class Real>
void PatchMaker<Real>::degrid(std::span<const Task> tasks, std::int64_t layer) {
  const Scratch<Real> memory = scratch();
  Thread& own = *threads_[thread_index()];
  if (recipe_.method == Method::stacking) {
    for (const Task& task : tasks)
      point_loops_.unstack(work_, task, static_cast<int>(layer - task.layer), memory);
    return;
  }
  tower_loops_.patch_to_image(work_.subgrid, memory);
  ++own.transformed_planes;
  if (recipe_.method == Method::towers) {
    own.transformed_planes += tower_loops_.degrid(work_, tasks[0], memory);
  } else {
    apply_jones(tasks[0], false, memory.image);
    point_loops_.sum_values(work_, tasks[0], memory);
  }
}

template <class Real>
std::uint64_t PatchMaker<Real>::take_transformed_planes() {
  std::uint64_t sum = 0;
  for (const std::unique_ptr<Thread>& thread : threads_) {
    if (thread) sum += std::exchange(thread->transformed_planes, 0);
  }
  return sum;
}

template class PatchMaker<float>;
template class PatchMaker<double>;

}  // namespace fringe::wide_field
