// The loops over points outside towers: cutting rows into runs, compressing channels, w-stacking
// and image-domain gridding.
#include "kernels/wide_field/engine/chunks.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

Run* cut(const wide_field::Boxes& boxes, const double* uvw_m, const double* frequency_hz, Run whole,
         Run* out) {
  const double sign = 1 - 2 * static_cast<int>(whole.mirrored);
  const double per_side = 1.0 / boxes.side, per_height = 1.0 / boxes.height;
  const double per_slab = 1.0 / boxes.slab_planes;
  const double u = sign * uvw_m[0] * boxes.u.per_m_hz, v = sign * uvw_m[1] * boxes.v.per_m_hz;
  const double w = sign * uvw_m[2] * boxes.w.per_m_hz;
  const auto floor = [](Doubles x) { return rounded(x - 0.5); };
  double key = -1;
  unsigned start = 0;
  const auto close = [&](unsigned end) {
    *out = whole;
    out->key = static_cast<std::int64_t>(key);
    out->value = whole.value + start;
    out->frequency = whole.frequency + start;
    out->count = end - start;
    out += end > start ? 1 : 0;
    start = end;
  };
  constexpr unsigned together = 64;
  for (unsigned first = 0; first < whole.count; first += together) {
    const unsigned count = whole.count - first < together ? whole.count - first : together;
    double keys[together];
    for (unsigned n = 0; n < count; n += double_lanes) {
      const Doubles f = Simd<double>::load(frequency_hz + whole.frequency + first + n);
      const Doubles plane = f * w + boxes.w.offset;
      const Doubles layer = clamped(floor(plane * per_height), 0, 0x1p50);
      const Doubles above = plane - layer * static_cast<double>(boxes.height);
      const Doubles slab = clamped(floor(above * per_slab), 0, boxes.slabs - 1);
      const Doubles box =
          (layer * boxes.along_u + floor((f * u + boxes.u.offset) * per_side)) * boxes.along_v +
          floor((f * v + boxes.v.offset) * per_side);
      Simd<double>::store(keys + n, box * static_cast<double>(boxes.slabs) + slab);
    }
    if (first == 0) key = keys[0];
    for (unsigned n = 0; n < count; ++n) {
      if (keys[n] == key) continue;
      close(first + n);
      key = keys[n];
    }
  }
  close(whole.count);
  return out;
}

template <class Real>
void resample(const Real* matrix, const Real* in, int inputs, Real* out, int outputs) {
  using S = Simd<Real>;
  constexpr int together = 4;  // Sums that hide each other's latency.
  // The hardware's prefetcher alone leaves a third of the memory's speed unused.
  constexpr int line = 64 / sizeof(Real), ahead = 48 * line;
  for (int n = 0; n < 2 * inputs; n += line) __builtin_prefetch(in + ahead + n);
  for (int n = 0; n < 2 * outputs; n += line) __builtin_prefetch(out + ahead + n, 1);
  const int stride = (outputs + S::lanes - 1) / S::lanes * S::lanes;
  for (int first = 0; first < outputs; first += S::lanes) {
    Element<Real> sums[together]{};
    const auto add = [&](int i, Element<Real>& sum) {
      const auto weights = S::load(matrix + i * stride + first);
      sum = {sum.re + weights * in[2 * i], sum.im + weights * in[2 * i + 1]};
    };
    int i = 0;
    for (; i + together <= inputs; i += together) {
#pragma GCC unroll 4
      for (int k = 0; k < together; ++k) add(i + k, sums[k]);
    }
    for (; i < inputs; ++i) add(i, sums[0]);
    const Element<Real> sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    Real pairs[2 * S::lanes];
    Real* const to = first + S::lanes <= outputs ? out + 2 * first : pairs;
    S::store(to, S::template zip<0>(sum.re, sum.im));
    S::store(to + S::lanes, S::template zip<1>(sum.re, sum.im));
    if (to == pairs) __builtin_memcpy(out + 2 * first, pairs, 2 * sizeof(Real) * (outputs - first));
  }
}

// In double, because the correction amplifies the rounding of these tables.
template <class Real>
void phasors(const double* turns, double factor, std::size_t count, Real* out) {
  constexpr int lanes = Simd<Real>::lanes;
  for (std::size_t n = 0; n < count; n += lanes) {
    Element<double> parts[lanes / double_lanes];
    for (int k = 0; k < lanes / double_lanes; ++k) {
      parts[k] = phasor<double>(
          [&](int) { return Simd<double>::load(turns + n + k * double_lanes) * factor; });
    }
    Element<Real>{narrowed<Real>([&](int first) { return parts[first / double_lanes].re; }),
                  narrowed<Real>([&](int first) { return parts[first / double_lanes].im; })}
        .store(out, n / lanes);
  }
}

// One plane of w-stacking, with the taps of a point in the lanes.
template <class Real, bool Grids>
void stack(const BoxWork<Real>& work, const Task& task, int plane, const Scratch<Real>& scratch) {
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  constexpr int lanes = S::lanes;
  constexpr int widest = wide_field::max_support;
  Chunk<Real>& chunk = *scratch.chunk;
  const wide_field::WindowTables<Real>& windows = work.windows;
  const int support = windows.support, terms = wide_field::uv_terms(support);
  const int width = (support + lanes - 1) / lanes * lanes;
  const std::size_t imaginary = scratch.patch.imaginary;
  const auto times_w_tap = [&] {
    const Real* const polynomial = windows.w_taps + 2 * plane * windows.w_terms;
    for (int n = 0; n < chunk.count; n += lanes) {
      const Vector offset = S::load(chunk.offset[2] + n);
      Element<Real> tap{};
      for (int term = windows.w_terms - 1; term >= 0; --term)
        tap = {tap.re * offset + polynomial[2 * term], tap.im * offset + polynomial[2 * term + 1]};
      const Vector a = S::load(chunk.values + 2 * n), b = S::load(chunk.values + 2 * n + lanes);
      const Element<Real> product =
          Element<Real>{S::template unzip<0>(a, b), S::template unzip<1>(a, b)} *
          (Grids ? tap : tap.conjugate());
      S::store(chunk.values + 2 * n, S::template zip<0>(product.re, product.im));
      S::store(chunk.values + 2 * n + lanes, S::template zip<1>(product.re, product.im));
    }
  };
  // The taps' memory serves here as [axis][point][tap].
  const auto taps_of = [&](int axis, int n) { return &chunk.taps[axis][0][0] + n * widest; };
  const auto evaluate_taps = [&](int axis, int first, int tap) {
    Vector taps[8]{};
    for (int term = terms - 1; term >= 0; --term) {
      const Vector factors = S::load(windows.uv_taps + term * width + tap);
#pragma GCC unroll 8
      for (int n = 0; n < 8; ++n) taps[n] = taps[n] * chunk.offset[axis][first + n] + factors;
    }
#pragma GCC unroll 8
    for (int n = 0; n < 8; ++n) S::store(taps_of(axis, first + n) + tap, taps[n]);
  };
  const auto visit = [&](int n) {
    Element<Real> total{};
    for (int tap = 0; tap < width; tap += lanes) {
      const Vector along_u = S::load(taps_of(0, n) + tap);
      const Real* const along_v = taps_of(1, n);
      Real* row = scratch.patch.cells + 2 * imaginary * chunk.cell[1][n] + chunk.cell[0][n] + tap;
      Element<Real> sum{};
      if (Grids) sum = {along_u * chunk.values[2 * n], along_u * chunk.values[2 * n + 1]};
      for (int j = 0; j < support; ++j, row += 2 * imaginary) {
        const Element<Real> cells{S::load(row), S::load(row + imaginary)};
        if constexpr (Grids) {
          const Element<Real> added = cells + sum * along_v[j];
          S::store(row, added.re);
          S::store(row + imaginary, added.im);
        } else {
          sum = sum + cells * along_v[j];
        }
      }
      total = {total.re + sum.re * along_u, total.im + sum.im * along_u};
    }
    if (!Grids) total.store(chunk.sums, n);
  };
  for_chunks<Grids>(work.points, origin_of(work, task, 0), task.begin, task.end, chunk, [&] {
    split_positions(chunk, work.boxes.side, 1);
    for (int first = 0; first < chunk.count; first += 8) {
      for (int tap = 0; tap < width; tap += lanes) {
        evaluate_taps(0, first, tap);
        evaluate_taps(1, first, tap);
      }
    }
    if (Grids) times_w_tap();
    for (int n = 0; n < chunk.count; ++n) visit(n);
    if (Grids) return;
    for (int n = 0; n < 2 * chunk.count; n += lanes)
      S::store(chunk.values + n, lane_sums<Real>(chunk.sums + n * lanes));
    times_w_tap();
    scatter_values<true>(chunk);
  });
}

// Image-domain gridding: the direct sum between a task's points and the subgrid's pixels.
template <class Real, bool Grids>
[[gnu::flatten]] void sum_directly(const BoxWork<Real>& work, const Task& task,
                                   const Scratch<Real>& scratch) {
  using E = Element<Real>;
  constexpr int lanes = Simd<Real>::lanes;
  Chunk<Real>& chunk = *scratch.chunk;
  auto* const image = reinterpret_cast<E*>(scratch.image);
  auto* const sums = reinterpret_cast<E*>(chunk.sums);
  const int elements = scratch.patch.side * scratch.patch.side / lanes;
  for (int pixel = 0; Grids && pixel < elements; ++pixel) image[pixel] = E{};
  Line origin = origin_of(work, task, 0);
  origin.offset[2] -= 0.5;  // A layer's w is that of its middle.
  for_chunks<Grids>(work.points, origin, task.begin, task.end, chunk, [&] {
    const int count = chunk.count;
    for (int n = 0; !Grids && n < count; ++n) sums[n] = E{};
    for (int pixel = 0; pixel < elements; ++pixel) {
      const double* const direction = work.directions + 3 * lanes * pixel;
      E sum = Grids ? E{} : image[pixel];
      for (int n = 0; n < count; ++n) {
        const E turned = phasor<Real>([&](int first) {
          return Simd<double>::load(direction + first) * chunk.u[n] +
                 Simd<double>::load(direction + lanes + first) * chunk.v[n] +
                 Simd<double>::load(direction + 2 * lanes + first) * chunk.w[n];
        });
        if constexpr (Grids) {
          sum = sum.plus_product(turned.conjugate(), chunk.values[2 * n], chunk.values[2 * n + 1]);
        } else {
          sums[n] = sums[n].plus_product(turned, sum.re, sum.im);
        }
      }
      if (Grids) image[pixel] = image[pixel] + sum;
    }
    if (Grids) return;
    for (int n = 0; n < 2 * count; n += lanes)
      Simd<Real>::store(chunk.values + n, lane_sums<Real>(chunk.sums + n * lanes));
    scatter_values<false>(chunk);
  });
}

}  // namespace

template <class Real>
wide_field::PointLoops<Real> wide_field_point_loops() {
  return {cut,
          resample<Real>,
          phasors<Real>,
          stack<Real, true>,
          stack<Real, false>,
          sum_directly<Real, true>,
          sum_directly<Real, false>};
}

template wide_field::PointLoops<float> wide_field_point_loops();
template wide_field::PointLoops<double> wide_field_point_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
