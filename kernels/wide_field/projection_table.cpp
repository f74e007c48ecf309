#include "kernels/wide_field/projection_table.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "kernels/wide_field/engine/layer.hpp"
#include "model/convolution_kernels.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field {

ProjectionTable::ProjectionTable(const WideFieldProblem& problem, const Survey& survey) {
  const double largest_w = survey.reach[2];
  constexpr double most_bytes = 1e9;
  constexpr double pi = std::numbers::pi;
  const Field field(problem);
  // Taking the closest offset and the closest plane turns a term by up to half a step's phase. Each
  // gets 0.6 of epsilon. Over an image the phase is mostly well below that in its corners.
  const bool inverts = problem.direction == Direction::invert;
  // The errors of a few values, or of a few cells, do not average out.
  const double reached_cells =
      std::max(survey.reach[0] * field.width, survey.reach[1] * field.height) * field.pixel_rad;
  const bool are_few = problem.values < 1000 || reached_cells < 8;
  const double allowed = (inverts && are_few ? 0.4 : 0.6) * problem.epsilon;
  plane_step = allowed / (pi * field.depth() * (inverts ? 0.45 : 1));
  const double planes = std::floor(largest_w / plane_step + 0.5) + 1;
  double bytes = HUGE_VAL, support = 0, offsets = 0;
  for (const double padding : {1.5, 2.0, 3.0}) {
    const int width = transform_length(padding * field.width),
              height = transform_length(padding * field.height);
    const double across = std::max(width, height) * field.pixel_rad;
    if (across > 1.35) continue;
    const double steepness =
        std::log(10 / problem.epsilon) / std::sqrt(1 - 1 / (padding * padding));
    const double shift = largest_w * across * across / 2 / std::sqrt(1 - across * across / 2);
    const double cells = 2 * std::ceil(steepness / pi + shift) + 1;
    // With an even number, baselines much shorter than a cell would all be off by half a step.
    const double least_steps = pi / (std::sqrt(2) * padding) * (inverts ? 0.65 : 1.4) / allowed;
    const double steps = 2 * std::ceil((least_steps - 1) / 2) + 1;
    const double size = planes * std::pow(cells * steps, 2) * sizeof(Complex);
    if (size > bytes) continue;
    std::tie(bytes, support, offsets, grid_width, grid_height, taper) =
        std::tuple(size, cells, steps, width, height, steepness);
    if (size < most_bytes / 4 && steps <= KernelTable::max_oversampling) break;
  }
  if (bytes == HUGE_VAL) throw Unsuited("the padded field of its kernels would cross the horizon");
  if (bytes > most_bytes || support > KernelTable::max_support ||
      offsets > KernelTable::max_oversampling) {
    throw Unsuited(
        fmt::format("epsilon={} needs a table of {:.2g} GB, with {:.0f} planes, support {:.0f} and "
                    "oversampling {:.0f}; the limits are 1 GB, support {} and oversampling {}",
                    problem.epsilon, bytes / 1e9, planes, support, offsets,
                    KernelTable::max_support, KernelTable::max_oversampling));
  }
  kernels.support = static_cast<int>(support);
  kernels.oversampling = static_cast<int>(offsets);
  for (int plane = 0; plane < planes; ++plane) kernels.plane_w.push_back(plane * plane_step);
  allocate_taps(kernels);
  parallel_for(kernels.plane_w.size(),
               [&](std::size_t plane) { fill_plane(plane, field.pixel_rad); });
}

Footprint ProjectionTable::footprint(double u, double v, double w, int origin) const {
  const int offsets = kernels.oversampling;
  const auto steps = [&](double cells) {
    return static_cast<int>((cells + origin + 0.5) * offsets);
  };
  const int x = steps(u), y = steps(v), plane = static_cast<int>(std::lround(w / plane_step));
  return {x / offsets - kernels.support / 2, y / offsets - kernels.support / 2,
          static_cast<std::uint32_t>((plane * offsets + y % offsets) * offsets + x % offsets)};
}

// A kernel is the transform of the tapered screen on as many pixels as it has taps, one axis at a
// time. The screen is even, so the sums need only cosines. Gridding conjugates what is stored.
void ProjectionTable::fill_plane(std::size_t plane, double pixel_rad) {
  const int support = kernels.support, offsets = kernels.oversampling, pixels = support / 2 + 1;
  const int places = offsets * support;
  std::vector<double> waves;  // [pixel][offset][tap]
  for (int n = 0; n < pixels * places; ++n) {
    const int pixel = n / places, offset = n % places / support, cell = n % support - support / 2;
    const double x = 1.0 * pixel / support, distance = cell + 0.5 - (offset + 0.5) / offsets;
    waves.push_back((pixel == 0 ? 1 : 2) * taper_at(x) * std::cos(two_pi * x * distance) / support);
  }
  std::vector<Complex> half(static_cast<std::size_t>(pixels) * places);  // [y][offset][tap]
  for (int n = 0; n < pixels * pixels; ++n) {
    const int x = n % pixels, y = n / pixels;
    const double l = x * pixel_rad * grid_width / support,
                 m = y * pixel_rad * grid_height / support;
    const Complex screen = turned(kernels.plane_w[plane] * n_minus_1(l * l + m * m));
    for (int place = 0; place < places; ++place)
      half[y * places + place] += screen * waves[x * places + place];
  }
  Complex* row = kernels.taps.data() + plane * places * places;
  for (int kernel = 0; kernel < offsets * offsets; ++kernel) {
    for (int j = 0; j < support; ++j, row += support) {
      for (int y = 0; y < pixels; ++y) {
        const double wave = waves[y * places + kernel / offsets * support + j];
        const Complex* const along_u = &half[y * places + kernel % offsets * support];
        for (int i = 0; i < support; ++i) row[i] += wave * along_u[i];
      }
    }
  }
}

}  // namespace fringe::wide_field
