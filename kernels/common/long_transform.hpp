// Fourier transforms of a vector of long lines, whose real and imaginary parts lie apart.
#pragma once

#include "support/per_isa.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe {

template <class Real>
struct LongTransform {
  int length;
  int stages;  // Before the last, whose radix is 16.
  int radices[8];
  const Real* twiddles[8];
};

// The inputs of a long transform from `first` on, cyclically. The others are zero.
struct InputSpan {
  int first;
  int count;
  // If given, one for each block of the span: whether any of its inputs may differ from zero.
  const bool* used = nullptr;

  static constexpr int block = 32;
};

// Forward, it reads `inputs` and leaves its outputs in `line`, in the order of the plan's
// position_of(). Backward is the adjoint of that. Both arrays are of Element<Real>.
// The two may be one array if the span is all of it.
// REQUIRES: `line` has an element more than the transform's length.
FRINGE_PER_ISA(template <class Real> void transform_lines(const LongTransform<Real>& plan,
                                                          bool is_forward, Real* inputs,
                                                          InputSpan span, Real* line))

}  // namespace fringe
// NOLINTEND(modernize-avoid-c-arrays)
