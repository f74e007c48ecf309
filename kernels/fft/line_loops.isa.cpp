#include "kernels/fft/line_loops.hpp"

#include <cstddef>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "support/vector.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

template <class Vector>
void stream_vector(void* to, Vector vector) {
#if defined(__AVX512F__)
  _mm512_stream_si512(static_cast<__m512i*>(to), reinterpret_cast<__m512i>(vector));
#elif defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(to), reinterpret_cast<__m256i>(vector));
#elif defined(__x86_64__)
  _mm_stream_si128(static_cast<__m128i*>(to), reinterpret_cast<__m128i>(vector));
#else
  __builtin_memcpy(to, &vector, sizeof vector);
#endif
}

template <class Real>
class Line {
 public:
  static void transform(const fft::TwoSteps<Real>& steps, const Real* from, Real* work,
                        const fft::SplitLine<Real>& to, const fft::Hints& hints) {
    const std::ptrdiff_t n1 = steps.first.length;
    const std::ptrdiff_t n2 = steps.second.length;
    const std::ptrdiff_t pitch = (n2 + lanes - 1) / lanes * lanes;
    auto* strip = reinterpret_cast<Cells*>(work);
    Cells* turned = strip + n1;  // [x1 / lanes][k2]

    Fetch fetch{static_cast<const char*>(hints.next), hints.next_bytes};
    const auto* of_lanes = reinterpret_cast<const Cells*>(steps.of_lanes);
    const Real* of_vectors = steps.of_vectors;
    for (std::ptrdiff_t k2 = 0; k2 < n2; k2 += lanes) {
      for (std::ptrdiff_t k1 = 0, k = k2; k1 < n1; ++k1, k += n2) {
        const bool is_zero = k > hints.reach && k + lanes <= n1 * n2 - hints.reach;
        strip[k1] = is_zero ? Cells{} : split(from + 2 * k, Lanes());
      }
      run_passes(steps.first, strip, fetch);
      for (std::ptrdiff_t x1 = 0; x1 < n1; x1 += lanes, of_vectors += 2 * lanes) {
        turn(strip, steps.first.places + x1, of_lanes + x1, of_vectors,
             turned + x1 / lanes * pitch + k2);
      }
    }

    Drain drain{};
    for (std::ptrdiff_t x1 = 0; x1 < n1; x1 += per_line * lanes, turned += per_line * pitch) {
      for (int part = 0; part < per_line; ++part) {
        run_passes(steps.second, turned + part * pitch, drain);
      }
      drain.finish();
      drain = {turned, pitch, steps.second.places, n2, {to.re + x1, to.im + x1, to.streamed}, n1};
    }
    drain.finish();
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  static constexpr int lanes = S::lanes;
  static constexpr int per_line = 64 / vector_bytes;
  using Lanes = std::make_integer_sequence<int, lanes>;

  // One complex number in each lane.
  struct Cells {
    Vector re, im;

    Cells operator+(const Cells& b) const { return {re + b.re, im + b.im}; }
    Cells operator-(const Cells& b) const { return {re - b.re, im - b.im}; }
    Cells scaled(Real factor) const { return {re * factor, im * factor}; }
    Cells plus_i(const Cells& b) const { return {re - b.im, im + b.re}; }
    Cells minus_i(const Cells& b) const { return {re + b.im, im - b.re}; }
    template <class Factor>
    Cells times(Factor real, Factor imaginary) const {
      return {re * real - im * imaginary, re * imaginary + im * real};
    }
  };

  template <int... Lane>
  static Cells split(const Real* pairs, std::integer_sequence<int, Lane...> /*lanes*/) {
    const Vector a = S::load(pairs);
    const Vector b = S::load(pairs + lanes);
    return {__builtin_shufflevector(a, b, (2 * Lane)...),
            __builtin_shufflevector(a, b, (2 * Lane + 1)...)};
  }

  // Exchanges the off-diagonal blocks of each size in turn.
  template <int Block, int... Lane>
  [[gnu::always_inline]] static void transpose(Vector* rows,
                                               std::integer_sequence<int, Lane...> all) {
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) {
      if ((row & Block) != 0) continue;
      const Vector a = rows[row];
      const Vector b = rows[row + Block];
      rows[row] = __builtin_shufflevector(a, b, ((Lane & Block) ? lanes + Lane - Block : Lane)...);
      rows[row + Block] =
          __builtin_shufflevector(a, b, ((Lane & Block) ? lanes + Lane : Lane + Block)...);
    }
    if constexpr (2 * Block < lanes) transpose<2 * Block>(rows, all);
  }

  // Takes a square of the first step's output to the second step's input.
  static void turn(const Cells* strip, const int* places, const Cells* of_lanes,
                   const Real* of_vectors, Cells* to) {
    Vector re[lanes];
    Vector im[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      const Cells cells = strip[places[i]]
                              .times(of_lanes[i].re, of_lanes[i].im)
                              .times(of_vectors[2 * i], of_vectors[2 * i + 1]);
      re[i] = cells.re;
      im[i] = cells.im;
    }
    transpose<1>(re, Lanes());
    transpose<1>(im, Lanes());
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) to[i] = {re[i], im[i]};
  }

  // A core has room for only a dozen lines in flight, and would idle behind a burst of them. So
  // these two move memory a little at a time, between butterflies.
  struct Fetch {
    const char* next;
    std::size_t bytes;

    void step() {
      for (int line = 0; line < 2 && bytes >= 64; ++line, next += 64, bytes -= 64) {
        __builtin_prefetch(next, 0, 2);
      }
    }
  };
  // Writes the outputs that the second step finished last.
  struct Drain {
    const Cells* cells;
    std::ptrdiff_t pitch;
    const int* places;
    std::ptrdiff_t left;
    fft::SplitLine<Real> to;
    std::ptrdiff_t stride;

    // A whole cache line at once, because streaming a part of one is slow.
    void put(Vector Cells::*member, Real*& line) {
      for (int part = 0; part < per_line; ++part) {
        const Vector vector = cells[*places + part * pitch].*member;
        if (to.streamed) {
          stream_vector(line + part * lanes, vector);
        } else {
          S::store(line + part * lanes, vector);
        }
      }
      line += stride;
    }
    [[gnu::always_inline]] void step() {
      for (int i = 0; i < (per_line == 1 ? 2 : 1) && left > 0; ++i, --left, ++places) {
        put(&Cells::re, to.re);
        put(&Cells::im, to.im);
      }
    }
    void finish() {
      while (left > 0) step();
    }
  };

  // Pairs the inputs q and Radix - q, whose roots are conjugates.
  template <int Radix>
  [[gnu::always_inline]] static void odd_butterfly(Cells* x, const Real* roots) {
    constexpr int half = Radix / 2;
    const Cells first = x[0];
    Cells sums[half];
    Cells differences[half];
#pragma GCC unroll 4
    for (int j = 0; j < half; ++j) {
      sums[j] = x[j + 1] + x[Radix - 1 - j];
      differences[j] = x[j + 1] - x[Radix - 1 - j];
      x[0] = x[0] + sums[j];
    }
#pragma GCC unroll 4
    for (int q = 1; q <= half; ++q) {
      Cells even = first + sums[0].scaled(roots[2 * q]);
      Cells odd = differences[0].scaled(roots[2 * q + 1]);
#pragma GCC unroll 4
      for (int j = 1; j < half; ++j) {
        const Real* root = roots + 2 * (q * (j + 1) % Radix);
        even = even + sums[j].scaled(root[0]);
        odd = odd + differences[j].scaled(root[1]);
      }
      x[q] = even.plus_i(odd);
      x[Radix - q] = even.minus_i(odd);
    }
  }

  // `roots` are the powers of exp(2πi / Radix), and are read every `Step`.
  template <int Radix, int Step = 1>
  [[gnu::always_inline]] static void butterfly(Cells* x, const Real* roots) {
    if constexpr (Radix % 2 == 1) {
      if constexpr (Radix > 1) odd_butterfly<Radix>(x, roots);
    } else {
      constexpr int half = Radix / 2;
      Cells even[half];
      Cells odd[half];
#pragma GCC unroll 4
      for (int q = 0; q < half; ++q) {
        even[q] = x[2 * q];
        odd[q] = x[2 * q + 1];
      }
      butterfly<half, 2 * Step>(even, roots);
      butterfly<half, 2 * Step>(odd, roots);
#pragma GCC unroll 4
      for (int q = 0; q < half; ++q) {
        const bool is_i = 4 * q == Radix;
        const Real* root = roots + 2 * Step * q;
        const Cells b = q == 0 || is_i ? odd[q] : odd[q].times(root[0], root[1]);
        x[q] = is_i ? even[q].plus_i(b) : even[q] + b;
        x[q + half] = is_i ? even[q].minus_i(b) : even[q] - b;
      }
    }
  }

  // Decimation in frequency, in place, on blocks of Radix · span cells.
  template <int Radix, bool Twiddled, class Chore>
  static void run_pass(const fft::ShortTransform<Real>& transform, int span, Cells* cells,
                       Chore& shared) {
    Chore chore = shared;  // A copy stays in registers.
    const std::ptrdiff_t blocks = transform.length / (Radix * span);
    const Real* const table = transform.roots;
    Real roots[2 * Radix];
    for (int i = 0; i < 2 * Radix; ++i) roots[i] = table[2 * (i / 2) * blocks * span + i % 2];
    for (std::ptrdiff_t block = 0; block < blocks; ++block, cells += (Radix - 1) * span) {
      for (std::ptrdiff_t j = 0; j < (Twiddled ? span : 1); ++j, ++cells) {
        Cells x[Radix];
#pragma GCC unroll 8
        for (int q = 0; q < Radix; ++q) x[q] = cells[q * span];
        butterfly<Radix>(x, roots);
#pragma GCC unroll 8
        for (int q = 0; q < Radix; ++q) {
          const Real* root = table + 2 * q * j * blocks;
          cells[q * span] = Twiddled && q > 0 ? x[q].times(root[0], root[1]) : x[q];
        }
        chore.step();
      }
    }
    shared = chore;
  }

  template <int Radix, class Chore>
  static void run_pass_of(const fft::ShortTransform<Real>& transform, int span, Cells* cells,
                          Chore& chore) {
    if (span > 1) return run_pass<Radix, true>(transform, span, cells, chore);
    run_pass<Radix, false>(transform, span, cells, chore);
  }

  template <class Chore>
  static void run_passes(const fft::ShortTransform<Real>& transform, Cells* cells, Chore& chore) {
    const int* radix = transform.radices;
    for (int span = transform.length; span > 1; ++radix) {
      span /= *radix;
      if (*radix == 2) run_pass_of<2>(transform, span, cells, chore);
      if (*radix == 3) run_pass_of<3>(transform, span, cells, chore);
      if (*radix == 4) run_pass_of<4>(transform, span, cells, chore);
      if (*radix == 5) run_pass_of<5>(transform, span, cells, chore);
      if (*radix == 8) run_pass_of<8>(transform, span, cells, chore);
    }
  }
};

}  // namespace

template <class Real>
fft::LineLoops<Real> line_loops() {
  return {Simd<Real>::lanes, Line<Real>::transform};
}
template fft::LineLoops<float> line_loops();
template fft::LineLoops<double> line_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
