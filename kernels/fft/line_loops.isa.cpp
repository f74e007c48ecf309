#include "kernels/fft/line_loops.hpp"

#include <cstddef>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernels/common/butterflies.hpp"
#include "kernels/common/square.hpp"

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
    Cells* transposed = strip + n1;  // [x1 / lanes][k2]

    Fetch fetch{static_cast<const char*>(hints.next), hints.next_bytes};
    const auto* of_lanes = reinterpret_cast<const Cells*>(steps.of_lanes);
    const Real* of_vectors = steps.of_vectors;
    for (std::ptrdiff_t k2 = 0; k2 < n2; k2 += lanes) {
      for (std::ptrdiff_t k1 = 0, k = k2; k1 < n1; ++k1, k += n2) {
        const bool is_zero = k > hints.reach && k + lanes <= n1 * n2 - hints.reach;
        strip[k1] = is_zero ? Cells{} : split(from + 2 * k);
      }
      run_stages(steps.first, strip, fetch);
      for (std::ptrdiff_t x1 = 0; x1 < n1; x1 += lanes, of_vectors += 2 * lanes) {
        transpose(strip, steps.first.places + x1, of_lanes + x1, of_vectors,
                  transposed + x1 / lanes * pitch + k2);
      }
    }

    Drain drain{};
    for (std::ptrdiff_t x1 = 0; x1 < n1; x1 += per_line * lanes, transposed += per_line * pitch) {
      for (int part = 0; part < per_line; ++part) {
        run_stages(steps.second, transposed + part * pitch, drain);
      }
      drain.finish();
      drain = {transposed, pitch, steps.second.places, n2, {to.re + x1, to.im + x1, to.streamed},
               n1};
    }
    drain.finish();
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  static constexpr int lanes = S::lanes;
  static constexpr int per_line = 64 / vector_bytes;
  using Cells = Element<Real>;

  static Cells split(const Real* pairs) {
    const Vector a = S::load(pairs);
    const Vector b = S::load(pairs + lanes);
    return {S::template unzip<0>(a, b), S::template unzip<1>(a, b)};
  }

  // Takes a square of the first step's output to the second step's input.
  [[gnu::flatten]] static void transpose(const Cells* strip, const int* places,
                                         const Cells* of_lanes, const Real* of_vectors, Cells* to) {
    Cells square[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i)
      square[i] = (strip[places[i]] * of_lanes[i]).times(of_vectors[2 * i], of_vectors[2 * i + 1]);
    Square<Real>::store(square, reinterpret_cast<Real*>(to));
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

  // Decimation in frequency, in place, on blocks of Radix · span cells. A Transfer is a Fetch or a
  // Drain.
  template <int Radix, bool Twiddled, class Transfer>
  [[gnu::flatten]] static void run_stage(const fft::ShortTransform<Real>& transform, int span,
                                         Cells* cells, Transfer& shared) {
    Transfer transfer = shared;  // A copy stays in registers.
    const std::ptrdiff_t blocks = transform.length / (Radix * span);
    const Real* const table = transform.roots;
    for (std::ptrdiff_t block = 0; block < blocks; ++block, cells += (Radix - 1) * span) {
      for (std::ptrdiff_t j = 0; j < (Twiddled ? span : 1); ++j, ++cells) {
        Real* const at = reinterpret_cast<Real*>(cells);
        Cells x[Radix];
#pragma GCC unroll 8
        for (int q = 0; q < Radix; ++q) x[q] = Cells::load(at, q * span);
        backward_butterfly(x);
#pragma GCC unroll 8
        for (int q = 0; q < Radix; ++q) {
          const Real* root = table + 2 * q * j * blocks;
          (Twiddled && q > 0 ? x[q].times(root[0], root[1]) : x[q]).store(at, q * span);
        }
        transfer.step();
      }
    }
    shared = transfer;
  }

  template <class Transfer>
  static void run_stages(const fft::ShortTransform<Real>& transform, Cells* cells,
                         Transfer& transfer) {
    const int* radix = transform.radices;
    for (int span = transform.length; span > 1; ++radix) {
      span /= *radix;
      with_radix<2, 3, 4, 5, 8>(*radix, [&]<int Radix>() {
        if (span > 1) return run_stage<Radix, true>(transform, span, cells, transfer);
        run_stage<Radix, false>(transform, span, cells, transfer);
      });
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
