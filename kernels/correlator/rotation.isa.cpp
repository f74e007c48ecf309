// Angles are formed in double and lose their whole turns there. What is left goes through
// polynomials, which have no branch, so the compiler fills the vectors.
#include "kernels/correlator/rotation.hpp"

namespace fringe::FRINGE_ISA {
namespace {

template <class Real>
struct Phasor {
  Real re;
  Real im;
};

// The Taylor series in y = x² of cos x from power 0, or of sin x / x from power 1.
template <class Real, int power>
[[gnu::always_inline]] inline Real series(Real y, double term = 1) {
  if constexpr (power + 2 > (sizeof(Real) == 8 ? 20 : 12)) {
    return static_cast<Real>(term);
  } else {
    return series<Real, power + 2>(y, -term / ((power + 1) * (power + 2))) * y +
           static_cast<Real>(term);
  }
}

// Within 5e-7 of exp(2πi·turns) in float and 2e-15 in double, for fewer than 2⁵¹ turns.
template <class Real>
[[gnu::always_inline]] inline Phasor<Real> phasor_at(int sample, Turns at) {
  constexpr double rounder = 0x1.8p52;
  const double n = sample;
  const double turns = at.constant + n * (at.linear + n * at.quadratic);
  const double whole = (turns + rounder) - rounder;
  // Half the angle, which lies within ±π/2.
  const Real x = static_cast<Real>(turns - whole) * static_cast<Real>(3.141592653589793);
  const Real sine = x * series<Real, 1>(x * x);
  const Real cosine = series<Real, 0>(x * x);
  return {cosine * cosine - sine * sine, 2 * sine * cosine};
}

}  // namespace

template <class Real>
void rotate_real(const float* __restrict samples, Real* __restrict out, int count, Turns turns) {
  for (int n = 0; n < count; ++n) {
    const Phasor<Real> by = phasor_at<Real>(n, turns);
    out[2 * n] = samples[n] * by.re;
    out[2 * n + 1] = samples[n] * by.im;
  }
}
template void rotate_real(const float*, float*, int, Turns);
template void rotate_real(const float*, double*, int, Turns);

template <class Real>
void rotate_complex(Real* values, int count, Turns turns) {
  for (int n = 0; n < count; ++n) {
    const Phasor<Real> by = phasor_at<Real>(n, turns);
    const Real re = values[2 * n];
    const Real im = values[2 * n + 1];
    values[2 * n] = re * by.re - im * by.im;
    values[2 * n + 1] = re * by.im + im * by.re;
  }
}
template void rotate_complex(float*, int, Turns);
template void rotate_complex(double*, int, Turns);

}  // namespace fringe::FRINGE_ISA
