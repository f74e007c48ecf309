// Between the strips of a layer and the image: both long transforms, the layer's phase screen and
// the correction for the windows.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/common/element.hpp"
#include "kernels/common/streaming_stores.hpp"
#include "kernels/common/transpose.hpp"
#include "kernels/wide_field/engine/loops.hpp"
#include "kernels/wide_field/phasors.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using wide_field::LayerScratch, wide_field::LayerView;

// A loop over the lanes would stay scalar, because the library's function sets errno.
Doubles root_of(Doubles x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_pd(0xff, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_pd(x);
#else
  return Doubles{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
#endif
}

template <class Real>
void add_rows(const Real* cells, int imaginary, int count, Real* strip) {
  using E = Element<Real>;
  for (int v = 0; v < count; ++v, cells += 2 * imaginary) {
    const E row{Simd<Real>::load(cells), Simd<Real>::load(cells + imaginary)};
    (E::load(strip, v) + row).store(strip, v);
  }
}

template <class Real>
void read_rows(Real* cells, int imaginary, int count, const Real* strip) {
  for (int v = 0; v < count; ++v, cells += 2 * imaginary) {
    const auto row = Element<Real>::load(strip, v);
    Simd<Real>::store(cells, row.re);
    Simd<Real>::store(cells + imaginary, row.im);
  }
}

template <class Real, bool IsForward>
[[gnu::flatten]] void transform_strip(const LayerView<Real>& layer, Real* cells, InputSpan rows,
                                      const LayerScratch<Real>& scratch) {
  using E = Element<Real>;
  using Vector = typename E::Vector;
  constexpr int lanes = Simd<Real>::lanes;
  const auto& plan = layer.along_v;
  auto* const strip = reinterpret_cast<E*>(cells);
  auto* const line = reinterpret_cast<E*>(scratch.line);
  const bool streams = IsForward && layer.outgrows_cache;
  if constexpr (IsForward) {
    transform_lines<Real>(plan, true, reinterpret_cast<Real*>(strip), rows,
                          reinterpret_cast<Real*>(line));
  } else {
    __builtin_memset(line, 0, sizeof(E) * plan.length);
  }
  for (int y = 0; y < plan.pixels; y += lanes) {
    const std::int32_t* const positions = plan.positions + y;
#pragma GCC unroll 1
    for (int part = 0; part < 2; ++part) {
      const auto of = [part](E& element) { return reinterpret_cast<Vector*>(&element) + part; };
      Vector square[lanes];
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i)
        square[i] = *of(IsForward ? line[positions[i]] : strip[y + i]);
      transpose<Real>(square);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        if (streams) {
          stream(of(strip[y + i]), square[i]);
        } else {
          *of(IsForward ? strip[y + i] : line[positions[i]]) = square[i];
        }
      }
    }
  }
  if (streams) finish_streaming();
  if constexpr (!IsForward)
    transform_lines<Real>(plan, false, reinterpret_cast<Real*>(strip), rows,
                          reinterpret_cast<Real*>(line));
}

// A vector of the image's rows. The layer at w = 0 gives real rows, so it takes two vectors of them
// through one transform, as its real and its imaginary part.
template <class Real>
class ImageRows {
  using E = Element<Real>;
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  static constexpr int lanes = S::lanes;

 public:
  ImageRows(const LayerView<Real>& layer, int y, const LayerScratch<Real>& scratch)
      : layer_(layer),
        y_(y),
        width_(layer.along_u.pixels),
        length_(layer.along_u.length),
        is_paired_(layer.w == 0),
        line_(reinterpret_cast<E*>(scratch.line)),
        inputs_(reinterpret_cast<E*>(scratch.inputs)),
        factors_(reinterpret_cast<E*>(scratch.factors)),
        span_(is_paired_ ? with_mirror_image(layer.columns) : layer.columns) {}

  void to_image(Real* image, bool adds) {
    gather_columns();
    transform_lines<Real>(layer_.along_u, true, reinterpret_cast<Real*>(inputs_), span_,
                          reinterpret_cast<Real*>(line_));
    make_factors();
    write(image, adds);
    finish_streaming();
  }

  void from_image(const Real* image) {
    make_factors();
    read(image);
    transform_lines<Real>(layer_.along_u, false, reinterpret_cast<Real*>(inputs_), span_,
                          reinterpret_cast<Real*>(line_));
    scatter_columns();
  }

 private:
  InputSpan with_mirror_image(InputSpan span) const {
    const int low = 2 * span.first > length_ ? span.first - length_ : span.first;
    const int high = low + span.count - 1;
    const int reach = -low > high ? -low : high;
    return 2 * reach < length_ ? InputSpan{(length_ - reach) % length_, 2 * reach + 1}
                               : InputSpan{0, length_};
  }

  // Calls use(the strip's element, the input of its column, the input of the opposite column).
  template <class Use>
  void for_columns(const Use& use) const {
    const auto wrapped = [&](int index) { return index + (index < 0 ? length_ : 0); };
    for (int strip = 0; strip * lanes < layer_.columns.count; ++strip) {
      if (layer_.strips[strip] == nullptr) continue;
      E* const square = reinterpret_cast<E*>(layer_.strips[strip]) + y_;
      if (const Real* next = layer_.strips[strip + 1]) {
        for (int n = 0; n < (is_paired_ ? 4 : 2) * lanes * lanes; n += 64 / sizeof(Real))
          __builtin_prefetch(next + 2 * lanes * y_ + n);
      }
      const int first = (layer_.columns.first + strip * lanes) % length_;
      for (int i = 0; i < lanes; ++i) {
        use(square + i, inputs_ + wrapped(first + i - span_.first),
            inputs_ + wrapped(wrapped(-first - i) - span_.first));
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void gather_columns() const {
    __builtin_memset(inputs_, 0, sizeof(E) * span_.count);
    if (!is_paired_) return for_columns([](const E* column, E* own, E*) { *own = *column; });
    const bool has_second = y_ + lanes < layer_.along_v.pixels;
    for_columns([&](const E* column, E* own, E* opposite) {
      const E second = has_second ? column[lanes] : E{};
      *own = *own + column->plus_i(second);
      *opposite = *opposite + column->minus_i(second).conjugate();
    });
  }

  [[gnu::noinline, gnu::flatten]] void scatter_columns() const {
    if (!is_paired_) return for_columns([](E* column, const E* own, E*) { *column = *own; });
    for_columns([&](E* column, const E* own, const E* opposite) {
      const E a = *own, b = opposite->conjugate();
      column[0] = a + b;
      column[lanes] = (a - b).swapped().conjugate();
    });
  }

  // n - 1, or 1 beyond the horizon. A short series serves where the field is narrow.
  template <bool IsNarrow>
  static Doubles depth_at(Doubles r2) {
    if constexpr (IsNarrow) {
      constexpr double terms[] = {429. / 32768, 33. / 2048, 21. / 1024, 7. / 256,
                                  5. / 128,     1. / 16,    1. / 8,     1. / 2};
      Doubles sum{};
#pragma GCC unroll 8
      for (const double term : terms) sum = sum * r2 - term;
      return sum * r2;
    } else {
      return r2 > 1 ? Doubles{} + 1 : -r2 / (1 + root_of(clamped(1 - r2, 0, 1)));
    }
  }

  // Sets `together` factors from the distance `first` on: one part of each, if rows are paired.
  template <bool IsNarrow>
  void make_factors(int first, int part) const {
    constexpr int together = 4, halves = lanes / double_lanes;
    const int y = y_ + part * lanes;
    const double per_depth = 2 / layer_.depth;
    Doubles depths[together][halves];
    Vector variables[together], sums[together]{};
#pragma GCC unroll 4
    for (int k = 0; k < together; ++k) {
      const Vector place = narrowed<Real>([&](int lane) {
        const Doubles depth = depth_at<IsNarrow>(Simd<double>::load(layer_.m_squared + y + lane) +
                                                 layer_.l_squared[first + k]);
        depths[k][lane / double_lanes] = depth;
        return depth * per_depth + 1;
      });
      variables[k] = (place + place) * place - 1;
    }
    for (int term = layer_.terms - 1; term >= 0; --term) {
#pragma GCC unroll 4
      for (int k = 0; k < together; ++k) sums[k] = sums[k] * variables[k] + layer_.polynomial[term];
    }
    const Vector h_y = S::load(layer_.h_y + y) * static_cast<Real>(is_paired_ ? 0.5 : 1);
#pragma GCC unroll 4
    for (int k = 0; k < together; ++k) {
      const auto depth = [&](int lane) { return depths[k][lane / double_lanes]; };
      Vector correction = sums[k] * h_y * layer_.h_x[first + k];
      if (!IsNarrow) correction = narrowed<Real>(depth) > 0 ? Vector{} : correction;
      if (is_paired_) {
        reinterpret_cast<Vector*>(factors_ + first + k)[part] = correction;
      } else {
        const E screen = phasor<Real>([&](int lane) { return depth(lane) * -layer_.w; });
        factors_[first + k] = {screen.re * correction, screen.im * correction};
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void make_factors() const {
    for (int first = 0; first <= width_ / 2; first += 4) {
      for (int part = 0; part < (is_paired_ ? 2 : 1); ++part) {
        if (layer_.depth < (sizeof(Real) == sizeof(float) ? 0.025 : 0.005)) {
          make_factors<true>(first, part);
        } else {
          make_factors<false>(first, part);
        }
      }
    }
  }

  const E& factor_at(int x) const {
    return factors_[x < width_ / 2 ? width_ / 2 - x : x - width_ / 2];
  }
  int rows_from(int y) const {
    return y + lanes <= layer_.along_v.pixels ? lanes : layer_.along_v.pixels - y;
  }

  [[gnu::noinline, gnu::flatten]] void write(Real* image, bool adds) const {
    const std::size_t width = width_;
    const bool streams =
        !adds && width % lanes == 0 && reinterpret_cast<std::uintptr_t>(image) % 64 == 0;
    for (int x = 0; x < width_; x += lanes) {
      const std::int32_t* const positions = layer_.along_u.positions + x;
      for (int part = 0; part < (is_paired_ ? 2 : 1); ++part) {
        Vector square[lanes];
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) {
          const auto* const sum = reinterpret_cast<const Vector*>(line_ + positions[i]);
          const auto* const factor = reinterpret_cast<const Vector*>(&factor_at(x + i));
          square[i] = sum[part] * factor[part];
          if (!is_paired_) square[i] -= sum[1] * factor[1];
        }
        transpose<Real>(square);
        const int rows = rows_from(y_ + part * lanes);
        if (rows <= 0) break;
        Real* to = image + (y_ + part * lanes) * width + x;
        if (rows < lanes || x + lanes > width_) {
          write_edge(square, rows, width_ - x, to, adds);
          continue;
        }
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i, to += width) {
          if (streams) {
            stream(to, square[i]);
          } else {
            __builtin_prefetch(to + 2 * lanes, 1, 2);
            S::store(to, adds ? S::load(to) + square[i] : square[i]);
          }
        }
      }
    }
  }

  void write_edge(const Vector (&square)[lanes], int rows, int columns, Real* to, bool adds) const {
    Real copy[lanes][lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) S::store(copy[i], square[i]);
    for (int i = 0; i < rows; ++i, to += width_) {
      for (int k = 0; k < columns && k < lanes; ++k) {
        hold_address(to);  // Keeps this rare loop small.
        to[k] = (adds ? to[k] : 0) + copy[i][k];
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void read(const Real* image) const {
    __builtin_memset(line_, 0, sizeof(E) * length_);
    for (int x = 0; x < width_; x += lanes) {
      const std::int32_t* const positions = layer_.along_u.positions + x;
      for (int part = 0; part < (is_paired_ ? 2 : 1); ++part) {
        const int rows = rows_from(y_ + part * lanes);
        if (rows <= 0) break;
        std::size_t stride = width_;
        const Real* from = image + (y_ + part * lanes) * stride + x;
        Real edge[lanes * (lanes + 2)];
        if (rows < lanes || x + lanes > width_) {
          __builtin_memset(edge, 0, sizeof edge);
          const int columns = width_ - x < lanes ? width_ - x : lanes;
          for (int i = 0; i < rows; ++i)
            __builtin_memcpy(edge + i * lanes, from + i * stride, columns * sizeof(Real));
          from = edge, stride = lanes;
        }
        Vector square[lanes];
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i, from += stride) {
          __builtin_prefetch(from + 2 * lanes, 0, 2);
          square[i] = S::load(from);
        }
        transpose<Real>(square);
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) {
          auto* const input = reinterpret_cast<Vector*>(line_ + positions[i]);
          const auto* const factor = reinterpret_cast<const Vector*>(&factor_at(x + i));
          input[part] = square[i] * factor[part];
          if (!is_paired_) input[1] = -square[i] * factor[1];
        }
      }
    }
  }

  const LayerView<Real>& layer_;
  int y_;
  int width_;
  int length_;
  bool is_paired_;
  E* line_;
  E* inputs_;
  E* factors_;
  InputSpan span_;
};

}  // namespace

template <class Real>
wide_field::LayerLoops<Real> wide_field_layer_loops() {
  using Layer = const LayerView<Real>&;
  using Memory = const LayerScratch<Real>&;
  return {Simd<Real>::lanes,
          add_rows<Real>,
          read_rows<Real>,
          transform_strip<Real, true>,
          transform_strip<Real, false>,
          [](Layer layer, int y, Real* image, bool adds, Memory scratch) {
            ImageRows<Real>(layer, y, scratch).to_image(image, adds);
          },
          [](Layer layer, int y, const Real* image, Memory scratch) {
            ImageRows<Real>(layer, y, scratch).from_image(image);
          }};
}

template wide_field::LayerLoops<float> wide_field_layer_loops();
template wide_field::LayerLoops<double> wide_field_layer_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
