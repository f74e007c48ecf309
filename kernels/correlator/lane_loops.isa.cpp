// A phasor is exact at every 16th sample or channel, and is multiplied up to the next.
#include "kernels/correlator/lane_loops.hpp"

#include "kernels/common/transpose.hpp"
#include "kernels/common/vector_maths.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

constexpr int anchor = 16;

template <class Real>
struct Lanes {
  using M = Maths<Real>;
  using E = Element<Real>;
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  using Wide = typename M::Wide;
  static constexpr int lanes = S::lanes;

  static E turned(const Wide& turns) { return M::phasor(turns, -2); }

  // `anchor` numbers of each row become as many vectors.
  [[gnu::always_inline]] static void load_columns(const float* samples, std::size_t pitch,
                                                  Vector* columns) {
    using Floats = Simd<float, lanes>;
#pragma GCC unroll 8
    for (int first = 0; first < anchor; first += lanes) {
      Vector square[lanes];
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes; ++lane)
        square[lane] =
            __builtin_convertvector(Floats::load(samples + lane * pitch + first), Vector);
      transpose<Real>(square);
#pragma GCC unroll 16
      for (int n = 0; n < lanes; ++n) columns[first + n] = square[n];
    }
  }

  template <bool IsComplex, bool Chirps>
  static void rotate_as(const float* samples, std::size_t pitch, int length, const Turns* turns,
                        E* out) {
    constexpr int parts = IsComplex ? 2 : 1;
    Wide constant{}, linear{}, quadratic{};
    for (int lane = 0; lane < lanes; ++lane) {
      constant[lane] = turns[lane].constant;
      linear[lane] = turns[lane].linear;
      quadratic[lane] = turns[lane].quadratic;
    }
    const E chirp = turned(2 * quadratic);
    for (int first = 0; first < length; first += anchor) {
      Vector columns[parts * anchor];
      for (int part = 0; part < parts; ++part)
        load_columns(samples + parts * first + part * anchor, pitch, columns + part * anchor);
      const double at = first;
      E by = turned(constant + at * (linear + at * quadratic));
      E step = turned(linear + (2 * at + 1) * quadratic);
#pragma GCC unroll 4
      for (int n = 0; n < anchor; ++n) {
        out[first + n] = IsComplex ? by.times(columns[parts * n], columns[parts * n + parts - 1])
                                   : E{by.re * columns[n], by.im * columns[n]};
        by = by * step;
        if (Chirps) step = step * chirp;
      }
    }
  }

  static void rotate(const float* samples, std::size_t pitch, bool is_complex, int length,
                     const Turns* turns, Real* elements) {
    // Below this, the step changes by less than rounding from one anchor to the next.
    constexpr double least_quadratic = (sizeof(Real) == 8 ? 1e-16 : 1e-8) / (anchor * anchor);
    bool chirps = false;
    for (int lane = 0; lane < lanes; ++lane)
      chirps = chirps || __builtin_fabs(turns[lane].quadratic) > least_quadratic;
    const auto loop = is_complex ? rotate_as<true, true>
                                 : (chirps ? rotate_as<false, true> : rotate_as<false, false>);
    loop(samples, pitch, length, turns, reinterpret_cast<E*>(elements));
  }

  static void store(const Real* line, const int* positions, correlator::ChannelRange channels,
                    const double* slopes, int count, Real* out, std::size_t pitch) {
    Wide slope;
    __builtin_memcpy(&slope, slopes, sizeof slope);
    const E step = turned(slope);
    for (int first = channels.first; first < channels.end; first += anchor) {
      E by = turned(slope * static_cast<double>(first - channels.below));
      for (int channel = first; channel < first + anchor && channel < channels.end;
           ++channel, by = by * step) {
        const E value = E::load(line, positions[channel]) * by;
        const Vector low = S::template zip<0>(value.re, value.im),
                     high = S::template zip<1>(value.re, value.im);
        Real* const to = out + channel * pitch;
        // The next tile's place. So many streams are beyond the processor's own prefetching.
        for (int byte = 0; byte < 2 * vector_bytes; byte += 64)
          __builtin_prefetch(to + 2 * lanes + byte / sizeof(Real), 1, 2);
        if (count == lanes) {
          S::store(to, low);
          S::store(to + lanes, high);
        } else {
          const Vector pairs[2]{low, high};
          __builtin_memcpy(to, pairs, 2 * sizeof(Real) * count);
        }
      }
    }
  }
};

}  // namespace

template <class Real>
correlator::LaneLoops<Real> correlator_lane_loops() {
  return {Simd<Real>::lanes, Lanes<Real>::rotate, transform_lines<Real>, Lanes<Real>::store};
}

template correlator::LaneLoops<float> correlator_lane_loops();
template correlator::LaneLoops<double> correlator_lane_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
