// A backward transform of length n1 · n2 in two steps, each on vectors of short transforms that
// stay in the first-level cache. With input k2 + n2 · k1 and output x1 + n1 · x2, the first step
// takes k1 to x1 with k2 across the lanes. The second takes k2 to x2 with x1 across the lanes.
#pragma once

#include <cstddef>

#include "support/per_isa.hpp"

namespace fringe {
namespace fft {

template <class Real>
struct ShortTransform {
  int length;
  const int* radices;  // 2, 3, 4, 5 or 8. Their product is the length.
  const Real* roots;   // The powers of exp(2πi / length), as real and imaginary parts.
  const int* places;   // Where the stages leave each output.
};

template <class Real>
struct TwoSteps {
  ShortTransform<Real> first;  // Its length of Reals fills whole cache lines.
  ShortTransform<Real> second;
  // The twiddle exp(2πi k2 x1 / n) in two factors, because the whole table would crowd the cache.
  const Real* of_lanes;    // For k2 below `lanes`, as [x1][real, imaginary][k2].
  const Real* of_vectors;  // For multiples of `lanes`, as [k2 / lanes][x1][real, imaginary].
};

// What the caller knows of an input, which makes its transform faster.
struct Hints {
  int reach = 1 << 30;         // It is zero further than this from frequency 0, in both directions.
  const void* next = nullptr;  // Memory that the caller reads next, to be fetched meanwhile.
  std::size_t next_bytes = 0;
};

// A line of real parts and one of imaginary parts. `streamed` ones are written past the caches.
template <class Real>
struct SplitLine {
  Real* re;
  Real* im;
  bool streamed = false;
};

template <class Real>
struct LineLoops {
  int lanes;
  // `from` holds complex numbers, and is read up to `lanes` of them past its end. `work` holds
  // n1 · (n2 + 2 · lanes) of them. It starts on a cache line, as do streamed lines.
  void (*transform)(const TwoSteps<Real>& steps, const Real* from, Real* work,
                    const SplitLine<Real>& to, const Hints& hints);
};

}  // namespace fft

FRINGE_PER_ISA(template <class Real> fft::LineLoops<Real> line_loops())

}  // namespace fringe
