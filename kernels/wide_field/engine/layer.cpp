#include "kernels/wide_field/engine/layer.hpp"

#include "support/parallel.hpp"

namespace fringe::wide_field {
namespace {

// Strips that take more than this have left the caches before their rows are transformed.
constexpr std::size_t cache_bytes = std::size_t{64} << 20;

int modulo(std::int64_t value, int period) {
  const auto rest = static_cast<int>(value % period);
  return rest < 0 ? rest + period : rest;
}

}  // namespace

template <class Real>
Layer<Real>::Transform::Transform(int length, int pixels)
    : tables(length),
      positions(pixels + max_lanes, length),
      plan{tables.view(), positions.data(), pixels} {
  for (int pixel = 0; pixel < pixels; ++pixel)
    positions[pixel] = tables.position_of(modulo(pixel - pixels / 2, length));
}

template <class Real>
Layer<Real>::Layer(const Field& field, int grid_width, int grid_height,
                   const Correction& correction, Isa isa)
    : loops_(FRINGE_FOR_ISA(isa, wide_field_layer_loops<Real>)()),
      along_u_(grid_width, field.width),
      along_v_(grid_height, field.height),
      l_squared_(field.width / 2 + 2 * max_lanes),
      m_squared_(field.height + 2 * max_lanes),
      h_x_(l_squared_.size()),
      h_y_(m_squared_.size()),
      polynomial_(correction.polynomial.begin(), correction.polynomial.end()),
      locks_(grid_width / loops_.lanes),
      threads_(team_size()) {
  for (int x = 0; x <= field.width / 2; ++x) {
    l_squared_[x] = x * field.pixel_rad * (x * field.pixel_rad);
    h_x_[x] = static_cast<Real>(correction.along_axis(1.0 * x / grid_width));
  }
  for (int y = 0; y < field.height; ++y) {
    const int mirror = field.height / 2 * 2 - y, from_centre = y - field.height / 2;
    m_squared_[y] = field.m(y) * field.m(y);
    h_y_[y] = mirror < y
                  ? h_y_[mirror]
                  : static_cast<Real>(correction.along_axis(1.0 * from_centre / grid_height));
  }
  view_ = {.along_u = along_u_.plan,
           .along_v = along_v_.plan,
           .l_squared = l_squared_.data(),
           .m_squared = m_squared_.data(),
           .h_x = h_x_.data(),
           .h_y = h_y_.data(),
           .polynomial = polynomial_.data(),
           .terms = static_cast<int>(polynomial_.size()),
           .depth = field.depth()};
}

template <class Real>
std::size_t Layer<Real>::strip_of(std::int64_t u) const {
  return modulo(u - view_.columns.first, view_.along_u.length) / loops_.lanes;
}

template <class Real>
void Layer<Real>::begin(double w, std::span<const Corner> corners, int side) {
  const int lanes = loops_.lanes;
  const auto span_of = [&](std::int64_t Corner::*axis, int length, int unit) {
    const auto [low, high] = std::ranges::minmax(corners, {}, axis);
    const std::int64_t first = low.*axis - modulo(low.*axis, unit);
    const std::int64_t count = (high.*axis + side - first + unit - 1) / unit * unit;
    return InputSpan{modulo(first, length),
                     static_cast<int>(std::min<std::int64_t>(count, length))};
  };
  view_.w = w;
  view_.columns = span_of(&Corner::u, view_.along_u.length, lanes);
  rows_ = span_of(&Corner::v, view_.along_v.length, 1);

  std::vector<bool> is_used(view_.columns.count / lanes);
  for (std::size_t n = 0; n < corners.size(); ++n) {
    const std::int64_t first = corners[n].u;
    if (n > 0 && first == corners[n - 1].u) continue;
    for (std::int64_t u = first - modulo(first, lanes); u < first + side; u += lanes)
      is_used[strip_of(u)] = true;
  }
  // The odd number of squares keeps the strips' squares out of each other's cache sets.
  const int squares = (std::max(rows_.count, view_.along_v.pixels) / lanes + 2) | 1;
  const std::size_t stride = std::size_t{2} * lanes * lanes * squares;
  if (const std::size_t size = stride * std::ranges::count(is_used, true); size > cells_.size()) {
    require_memory(static_cast<double>((size - cells_.size()) * sizeof(Real)),
                   "a layer of the grid");
    cells_.resize(size);
  }
  strips_.assign(is_used.size() + 1, nullptr);
  occupied_.clear();
  for (std::size_t strip = 0; strip < is_used.size(); ++strip) {
    if (is_used[strip]) occupied_.push_back(strips_[strip] = &cells_[occupied_.size() * stride]);
  }
  view_.strips = strips_.data();
  view_.outgrows_cache = stride * occupied_.size() * sizeof(Real) > cache_bytes;
  find_used_blocks(corners, side, stride);
}

template <class Real>
void Layer<Real>::find_used_blocks(std::span<const Corner> corners, int side, std::size_t stride) {
  const int lanes = loops_.lanes, length = view_.along_v.length;
  blocks_ = (rows_.count + InputSpan::block - 1) / InputSpan::block;
  used_.resize(occupied_.size() * blocks_);
  std::ranges::fill(used_, false);
  for (const Corner corner : corners) {
    const int top = modulo(corner.v - rows_.first, length);
    for (int u = -modulo(corner.u, lanes); u < side; u += lanes) {
      bool* const used =
          &used_[(strips_[strip_of(corner.u + u)] - cells_.data()) / stride * blocks_];
      for (int done = 0, row = top; done < side; done += length - row, row = 0) {
        const int last = std::min(row + side - done, length) - 1;
        std::fill(used + row / InputSpan::block, used + last / InputSpan::block + 1, true);
      }
    }
  }
}

template <class Real>
void Layer<Real>::clear() {
  const std::size_t element = std::size_t{2} * loops_.lanes;
  parallel_ranges(occupied_.size(), team_size(),
                  [&](std::size_t, std::size_t strip, std::size_t end) {
                    for (; strip < end; ++strip) {
                      const bool* const used = rows_of(strip).used;
                      for (int row = 0; row < rows_.count; row += InputSpan::block) {
                        if (!used[row / InputSpan::block]) continue;
                        std::fill_n(occupied_[strip] + element * row,
                                    element * std::min(InputSpan::block, rows_.count - row), 0);
                      }
                    }
                  });
}

// Calls move(strip's index, the patch's cells, rows, the strip's elements) for each piece.
template <class Real>
template <class Move>
void Layer<Real>::for_strips(const Patch<Real>& patch, Corner corner, const Move& move) const {
  const int lanes = loops_.lanes, length = view_.along_v.length;
  const int top = modulo(corner.v - rows_.first, length);
  for (int u = -modulo(corner.u, lanes); u < patch.side; u += lanes) {
    const std::size_t strip = strip_of(corner.u + u);
    for (int done = 0, row = top; done < patch.side; row = 0) {
      const int count = std::min(patch.side - done, length - row);
      move(strip, patch.cells + 2 * patch.imaginary * done + u, count,
           strips_[strip] + std::size_t{2} * lanes * row);
      done += count;
    }
  }
}

template <class Real>
void Layer<Real>::add(const Patch<Real>& patch, Corner corner) {
  for_strips(patch, corner, [&](std::size_t strip, const Real* cells, int count, Real* elements) {
    const std::lock_guard lock(locks_[strip]);
    loops_.add_rows(cells, patch.imaginary, count, elements);
  });
}

template <class Real>
void Layer<Real>::read(Corner corner, const Patch<Real>& patch) const {
  for_strips(patch, corner, [&](std::size_t, Real* cells, int count, const Real* elements) {
    loops_.read_rows(cells, patch.imaginary, count, elements);
  });
}

template <class Real>
LayerScratch<Real> Layer<Real>::scratch() {
  Thread& own = threads_[thread_index()];
  const std::size_t element = std::size_t{2} * loops_.lanes;
  own.line.resize(element * (std::max(view_.along_u.length, view_.along_v.length) + 1));
  own.inputs.resize(element * view_.along_u.length);
  own.factors.resize(element * l_squared_.size());
  return {own.line.data(), own.inputs.data(), own.factors.data()};
}

template <class Real>
void Layer<Real>::to_image(std::span<Real> image, bool adds) {
  parallel_for(occupied_.size(), [&](std::size_t strip) {
    loops_.strip_forward(view_, occupied_[strip], rows_of(strip), scratch());
  });
  const int rows = rows_together();
  parallel_for((view_.along_v.pixels + rows - 1) / rows, [&](std::size_t group) {
    loops_.to_image(view_, static_cast<int>(group) * rows, image.data(), adds, scratch());
  });
}

template <class Real>
void Layer<Real>::from_image(std::span<const Real> image) {
  const int rows = rows_together();
  parallel_for((view_.along_v.pixels + rows - 1) / rows, [&](std::size_t group) {
    loops_.from_image(view_, static_cast<int>(group) * rows, image.data(), scratch());
  });
  parallel_for(occupied_.size(), [&](std::size_t strip) {
    loops_.strip_backward(view_, occupied_[strip], rows_of(strip), scratch());
  });
}

template <class Real>
double Layer<Real>::flops() const {
  const auto of_line = [](double length) { return 5 * length * std::log2(length); };
  return static_cast<double>(occupied_.size()) * loops_.lanes * of_line(view_.along_v.length) +
         view_.along_v.pixels * (view_.w == 0 ? 0.5 : 1) * of_line(view_.along_u.length);
}

template class Layer<float>;
template class Layer<double>;

}  // namespace fringe::wide_field
