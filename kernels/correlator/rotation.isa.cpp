// Angles are formed in double and lose their whole turns there. What is left goes through
// polynomials in float, which have no branch, so the compiler fills the vectors.
#include "kernels/correlator/rotation.hpp"

namespace fringe::FRINGE_ISA {
namespace {

struct Phasor {
  float re;
  float im;
};

// Within 5e-7 of exp(2πi·turns), for fewer than 2⁵¹ turns.
[[gnu::always_inline]] inline Phasor phasor_at(int sample, double constant, double linear,
                                               double quadratic) {
  constexpr double rounder = 0x1.8p52;
  const double n = sample;
  const double turns = constant + n * (linear + n * quadratic);
  const double whole = (turns + rounder) - rounder;
  // Taylor series of half the angle, which lies within ±π/2.
  const float x = static_cast<float>(turns - whole) * 3.14159265358979F;
  const float y = x * x;
  float sine = -1.0F / 39916800;
  sine = sine * y + 1.0F / 362880;
  sine = sine * y - 1.0F / 5040;
  sine = sine * y + 1.0F / 120;
  sine = sine * y - 1.0F / 6;
  sine = sine * y * x + x;
  float cosine = 1.0F / 479001600;
  cosine = cosine * y - 1.0F / 3628800;
  cosine = cosine * y + 1.0F / 40320;
  cosine = cosine * y - 1.0F / 720;
  cosine = cosine * y + 1.0F / 24;
  cosine = cosine * y - 0.5F;
  cosine = cosine * y + 1;
  return {cosine * cosine - sine * sine, 2 * sine * cosine};
}

}  // namespace

void turn_real(const float* __restrict samples, float* __restrict out, int count, Turns turns) {
  for (int n = 0; n < count; ++n) {
    const Phasor by = phasor_at(n, turns.constant, turns.linear, turns.quadratic);
    out[2 * n] = samples[n] * by.re;
    out[2 * n + 1] = samples[n] * by.im;
  }
}

void turn_complex(float* values, int count, Turns turns) {
  for (int n = 0; n < count; ++n) {
    const Phasor by = phasor_at(n, turns.constant, turns.linear, turns.quadratic);
    const float re = values[2 * n];
    const float im = values[2 * n + 1];
    values[2 * n] = re * by.re - im * by.im;
    values[2 * n + 1] = re * by.im + im * by.re;
  }
}

}  // namespace fringe::FRINGE_ISA
