// The inner loop of fringe rotation and fractional-sample correction, for each instruction set.
#pragma once

#include "support/per_isa.hpp"

namespace fringe {

// The angle of sample n is constant + linear·n + quadratic·n² turns.
struct Turns {
  double constant = 0;
  double linear = 0;
  double quadratic = 0;
};

// Multiplies real samples by exp(2πi·turns), into pairs of re and im.
FRINGE_PER_ISA(template <class Real>
               void rotate_real(const float* samples, Real* out, int count, Turns turns))
// The same for pairs, in place.
FRINGE_PER_ISA(template <class Real> void rotate_complex(Real* values, int count, Turns turns))

}  // namespace fringe
