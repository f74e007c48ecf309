// Inverting compresses rows into points, cuts those into runs and sorts them. A tower spreads its
// points in u, v and w. Each finished plane takes a small FFT and its screen, and their sum a small
// FFT back to a patch. A layer's patches then take the only large transforms. Predicting takes the
// same steps backwards, so the two are adjoint to rounding.
//
//   point    A visibility as it is gridded, or a node that stands for several channels.
//   window   The taps that spread a point along one axis. Its correction undoes their taper.
//            Least-squares taps save about one against the exponential of a semicircle.
//   plane    A value of w that points are spread onto.
//   screen   The phase exp(2πi w (n - 1)) over the field.
//   layer    A range of planes that shares one transform of the whole grid.
//   box      A square of cells. A tower is a box within one layer.
//   subgrid  A box with a margin around it. Its cells on the grid are a patch.
//   slab     The planes of a tower in which points start, between two visits to the FFT.
//   run      Neighbouring channels of a row within one slab of one box.
//   tile     A thread's cells for one tower. Each of its sheets has a vector for each cell, whose
//            lanes hold a ring of planes. Where two rings fit, two rows share their vectors.
//   strip    A vector's width of a layer's columns.
#include "kernels/wide_field/engine/layered_imager.hpp"

#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace fringe::wide_field {
namespace {

Correction correction_of(const Recipe& recipe, double epsilon) {
  if (recipe.method == Method::image_domain)
    return {[taper = recipe.taper](double x) {
      return std::exp(taper * (1 - std::sqrt(1 - 4 * x * x)));
    }};
  return {[shape = recipe.uv_window](double x) { return shape->correction(x / shape->edge()); },
          correction_polynomial(*recipe.w_window, Shares::polynomials * epsilon)};
}

}  // namespace

VariantInfo layered(VariantInfo info) {
  info.parameters.push_back(
      Parameter::integer("batch", 1 << 26, 1, Batch<float>::max_values,
                         "Visibilities that are sorted together; each takes up to 56 bytes, and "
                         "each batch its own transforms"));
  info.parameters.push_back(Parameter::flag(
      "compress", true, "Grid fewer channels where a baseline's phase changes slowly across them"));
  info.threaded = true;
  info.dispatches_isa = true;
  return info;
}

Settings layered_defaults(Isa isa) {
  Settings settings;
  for (const Parameter& parameter : layered({}).parameters)
    settings.set(parameter.name, parameter.default_value);
  settings.set("isa", std::string(name_of(isa)));
  return settings;
}

template <class Real>
void LayeredImager<Real>::prepare(const WideFieldProblem& problem, const Settings& settings) {
  problem_ = problem;
  // So few pixels do not average out their errors, which must then be bounded as a value's are.
  if (std::min(problem.width, problem.height) < 16) problem_.direction = Direction::predict;
  isa_ = isa_named(settings.text("isa"));
  survey_.emplace(problem_);
  compression_.emplace(problem_,
                       settings.flag("compress") ? Shares::compression * problem.epsilon : 0, isa_);
  const std::size_t most = settings.integer("batch");
  batches_ = split_rows(problem_, {0, problem_.rows(), 0, problem_.values},
                        (problem_.values + most - 1) / most);
  recipe_ = plan_({problem_, *survey_, settings, compression_->points(), batches_.size(),
                   sizeof(Real), FRINGE_FOR_ISA(isa_, wide_field_layer_loops<Real>)().lanes});
  placement_ = place_boxes(problem_, *survey_, recipe_);
  patches_.emplace(problem_, recipe_, placement_.boxes, isa_);
  layer_.emplace(Field(problem_), recipe_.grid_width, recipe_.grid_height,
                 correction_of(recipe_, problem_.epsilon), isa_);
  if (batches_.size() == 1) fill_batch(batches_[0]);
}

template <class Real>
void LayeredImager<Real>::fill_batch(const RowRange& rows) {
  batch_.fill(problem_, *survey_, *compression_, placement_.boxes, rows, recipe_.task_points, isa_);
  compressed_.resize(2 * batch_.compressed_values() + max_lanes);
}

// Calls use(the batch's values).
template <class Real>
template <class Use>
void LayeredImager<Real>::for_batches(Real* values, const Use& use) {
  figures_ = {};
  for (const RowRange& rows : batches_) {
    if (batches_.size() > 1) fill_batch(rows);
    Real* const own = values + 2 * rows.first_value;
    patches_->start({problem_.uvw_m[rows.begin].data(), compression_->frequency_hz(),
                     survey_->are_channels_ordered, own, rows.values, compressed_.data()},
                    rows.begin);
    use(own);
  }
  figures_.transformed_planes = static_cast<double>(patches_->take_transformed_planes());
}

// Calls move(rows, the index of their first real among the batch's values, their compressed ones).
template <class Real>
template <class Move>
void LayeredImager<Real>::for_parts(const Move& move) {
  figures_.compression_s += seconds_of([&] {
    parallel_for(batch_.parts().size(), [&](std::size_t index) {
      const auto& [rows, first_compressed] = batch_.parts()[index];
      move(rows, 2 * (rows.first_value - batch_.rows().first_value),
           &compressed_[2 * first_compressed]);
    });
  });
}

// Begins each occupied layer, and calls use(its index). In stacking a layer is one plane, and takes
// the tasks that start in it and in the planes below.
template <class Real>
template <class Use>
void LayeredImager<Real>::for_layers(const Use& use) {
  const std::vector<Task>& tasks = batch_.tasks();
  const int depth = recipe_.method == Method::stacking ? recipe_.w_support() : 1;
  const auto box_of = [](const Task& task) { return std::pair(task.box_u, task.box_v); };
  auto first = tasks.begin(), last = first;
  for (std::int64_t layer = 0; first != tasks.end(); ++layer) {
    layer = std::max(layer, first->layer);
    while (last != tasks.end() && last->layer <= layer) ++last;
    layer_tasks_.assign(first, last);
    if (depth > 1) std::ranges::stable_sort(layer_tasks_, {}, box_of);
    patch_tasks_.clear();
    corners_.clear();
    for (auto begin = layer_tasks_.begin(), end = begin; begin != layer_tasks_.end(); begin = end) {
      while (end != layer_tasks_.end() && end - begin < depth && box_of(*end) == box_of(*begin))
        ++end;
      patch_tasks_.emplace_back(begin, end);
      corners_.push_back(placement_.corner_of(*begin));
    }
    const Stopwatch watch;
    const double patches_s = figures_.patches_s;
    const double planes = static_cast<double>(layer * recipe_.height) - (depth - 1) / 2.0;
    layer_->begin(planes * recipe_.plane_step, corners_, recipe_.subgrid);
    use(layer);
    figures_.layers_s += watch.seconds() - (figures_.patches_s - patches_s);
    figures_.layers += 1;
    figures_.patches += static_cast<double>(corners_.size());
    figures_.layer_flops += layer_->flops();
    while (first != last && first->layer + depth <= layer + 1) ++first;
  }
}

// Neighbouring patches overlap, so a thread takes several in a row unless they are large.
template <class Real>
template <class Use>
void LayeredImager<Real>::for_patches(const Use& use) {
  constexpr std::ptrdiff_t runs_like_a_patch = 200;
  const auto effort = [&](std::span<const Task> tasks) {
    return runs_like_a_patch + (tasks[0].end - tasks[0].begin) * std::ssize(tasks);
  };
  std::ptrdiff_t left = 0;
  for (const std::span<const Task> tasks : patch_tasks_) left += effort(tasks);
  std::vector<std::size_t> starts{0};
  for (std::size_t next = 0; next < patch_tasks_.size(); starts.push_back(next)) {
    const std::ptrdiff_t rest = left - 1 - left / static_cast<std::ptrdiff_t>(8 * team_size());
    while (left > rest) left -= effort(patch_tasks_[next++]);
  }
  figures_.patches_s += seconds_of([&] {
    parallel_for(starts.size() - 1, [&](std::size_t share) {
      for (std::size_t index = starts[share]; index < starts[share + 1]; ++index)
        use(patch_tasks_[index], corners_[index]);
    });
  });
}

template <class Real>
void LayeredImager<Real>::invert(std::span<const std::complex<Real>> values,
                                 std::span<Real> image) {
  // Only predicting writes through this.
  auto* const reals = const_cast<Real*>(reinterpret_cast<const Real*>(values.data()));
  for_batches(reals, [&](const Real* own) {
    for_parts([&](const RowRange& rows, std::size_t first, Real* compressed) {
      compression_->compress(rows, own + first, compressed);
    });
    for_layers([&](std::int64_t layer) {
      layer_->clear();
      for_patches([&](std::span<const Task> tasks, Corner corner) {
        patches_->grid(tasks, layer);
        layer_->add(patches_->patch(), corner);
      });
      layer_->to_image(image, figures_.layers > 0);
    });
  });
}

template <class Real>
void LayeredImager<Real>::predict(std::span<const Real> image,
                                  std::span<std::complex<Real>> values) {
  for_batches(reinterpret_cast<Real*>(values.data()), [&](Real* own) {
    if (recipe_.method == Method::stacking) {
      // Each plane adds its part.
      std::ranges::fill(compressed_, 0);
      for_parts([&](const RowRange& rows, std::size_t first, Real* /*compressed*/) {
        std::fill_n(own + first, 2 * rows.values, 0);
      });
    }
    for_layers([&](std::int64_t layer) {
      layer_->from_image(image);
      for_patches([&](std::span<const Task> tasks, Corner corner) {
        layer_->read(corner, patches_->patch());
        patches_->degrid(tasks, layer);
      });
    });
    for_parts([&](const RowRange& rows, std::size_t first, const Real* compressed) {
      compression_->expand(rows, compressed, own + first);
    });
  });
}

// Gridding and transforms, the latter counted as if they were dense.
template <class Real>
std::optional<double> LayeredImager<Real>::executed_flops() const {
  const double pixels = 1.0 * recipe_.subgrid * recipe_.subgrid;
  const double of_point = recipe_.method == Method::image_domain
                              ? 13 * pixels
                              : 4.0 * recipe_.support() * recipe_.support() * recipe_.w_support();
  return static_cast<double>(compression_->points()) * of_point + figures_.layer_flops +
         figures_.transformed_planes * pixels * (5 * std::log2(pixels) + 8);
}

template <class Real>
std::vector<Counter> LayeredImager<Real>::counters() const {
  std::vector<Counter> all{{"points", static_cast<double>(compression_->points()), "points"},
                           {"batches", static_cast<double>(batches_.size()), "batches"},
                           {"layers", figures_.layers, "layers"},
                           {"patches", figures_.patches, "patches"},
                           {"subgrid_transforms", figures_.transformed_planes, "transforms"},
                           {"compression_seconds", figures_.compression_s, "s"},
                           {"patches_seconds", figures_.patches_s, "s"},
                           {"layers_seconds", figures_.layers_s, "s"},
                           {"chosen_grid_width", recipe_.grid_width, "cells"},
                           {"chosen_subgrid", recipe_.subgrid, "cells"},
                           {"chosen_box", recipe_.box, "cells"},
                           {"chosen_layer_planes", recipe_.height, "planes"},
                           {"chosen_sheet_rows", recipe_.sheet_rows, "rows"},
                           {"chosen_chain", recipe_.chain, "planes"},
                           {"chosen_task_points", recipe_.task_points, "points"}};
  if (recipe_.uv_window == nullptr) return all;
  all.insert(all.end(), {{"chosen_support", recipe_.support(), "cells"},
                         {"chosen_oversampling", recipe_.uv_window->oversampling, "ratio"},
                         {"chosen_w_support", recipe_.w_support(), "planes"},
                         {"chosen_w_oversampling", recipe_.w_window->oversampling, "ratio"}});
  return all;
}

template class LayeredImager<float>;
template class LayeredImager<double>;

}  // namespace fringe::wide_field
