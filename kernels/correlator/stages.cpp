#include "kernels/correlator/stages.hpp"

#include <cmath>
#include <cstring>
#include <memory>

#include "kernels/common/fft_plan.hpp"

namespace fringe::correlator {
namespace {

template <class Real>
void rotate(Real* values, int count, const Turns& turns, Isa isa) {
  FRINGE_FOR_ISA(isa, rotate_complex<Real>)(values, count, turns);
}

}  // namespace

BlockStart coarse_delay(const Problem& problem, int stream, std::int64_t block) {
  const std::int64_t first = block * problem.length;
  if (!problem.has_delays()) return {first, 0};
  const double rate_hz = problem.voltages.rate_hz;
  const double middle_s = (static_cast<double>(block) + 0.5) * problem.length / rate_hz;
  const double shift = -rate_hz * problem.delays[stream].at(middle_s);
  const double whole = std::floor(shift + 0.5);
  return {first + static_cast<std::int64_t>(whole), shift - whole};
}

Turns fringe_turns(const Problem& problem, int stream, std::int64_t block) {
  const DelayPolynomial& delay = problem.delays[stream];
  const double rate_hz = problem.voltages.rate_hz;
  const double start_s = static_cast<double>(block * problem.length) / rate_hz;
  const double start = -problem.lo_hz * delay.at(start_s);
  return {start - std::round(start), -problem.lo_hz * delay.rate_at(start_s) / rate_hz,
          -problem.lo_hz * delay.d2 / (rate_hz * rate_hz)};
}

template <class Real>
void rotate_fringes(const Problem& problem, int stream, std::int64_t block, const float* samples,
                    Real* out, Isa isa) {
  const Turns turns = fringe_turns(problem, stream, block);
  if (!problem.voltages.is_complex)
    return FRINGE_FOR_ISA(isa, rotate_real<Real>)(samples, out, problem.length, turns);
  std::copy_n(samples, 2 * problem.length, out);
  rotate(out, problem.length, turns, isa);
}

template <class Real>
Transform<Real> plan_transform(const Problem& problem, bool measures) {
  using Cell = std::complex<Real>;
  const auto plan = std::make_shared<FftPlan<Real>>(FftPlan<Real>::of_line(
      problem.length, problem.has_real_fft() ? FftKind::forward_from_real : FftKind::forward,
      FFTW_DESTROY_INPUT | (measures ? FFTW_MEASURE : FFTW_ESTIMATE)));
  return [plan](Real* block, Real* spectrum) {
    plan->execute(reinterpret_cast<Cell*>(block), reinterpret_cast<Cell*>(spectrum));
  };
}

template <class Real>
void correct_fraction(const Problem& problem, double fraction, Real* spectrum, Isa isa) {
  const double slope = fraction / problem.length;
  const int positive = (problem.length + 1) / 2;
  rotate(spectrum, positive, {.linear = slope}, isa);
  if (!problem.voltages.is_complex) return;
  const int negative = problem.length - positive;
  rotate(spectrum + 2 * positive, negative, {-negative * slope, slope}, isa);
}

template <class Real>
void turn_corner(const SpectraTile<Real>& tile, const XShape& shape, Real* out) {
  const std::size_t spectrum_pitch = 2 * static_cast<std::size_t>(shape.streams);
  const std::size_t pitch = tile.pitch;
  const int streams = tile.streams;
  for (int channel = 0; channel < shape.channels; ++channel) {
    const Real* from = tile.values + 2 * channel;
    Real* to = out + spectrum_pitch * shape.spectra * channel;
    for (int spectrum = 0; spectrum < tile.spectra; ++spectrum, to += spectrum_pitch) {
      const Real* row = from + static_cast<std::size_t>(spectrum) * streams * pitch;
#pragma GCC unroll 8
      for (int stream = 0; stream < streams; ++stream)
        std::memcpy(to + 2 * stream, row + stream * pitch, 2 * sizeof(Real));
    }
  }
}

template <class Real>
void accumulate(std::span<const Real> visibilities, std::span<double> sums) {
  for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += visibilities[index];
}

template void rotate_fringes(const Problem&, int, std::int64_t, const float*, float*, Isa);
template void rotate_fringes(const Problem&, int, std::int64_t, const float*, double*, Isa);
template Transform<float> plan_transform<float>(const Problem&, bool);
template Transform<double> plan_transform<double>(const Problem&, bool);
template void correct_fraction(const Problem&, double, float*, Isa);
template void correct_fraction(const Problem&, double, double*, Isa);
template void turn_corner(const SpectraTile<float>&, const XShape&, float*);
template void turn_corner(const SpectraTile<double>&, const XShape&, double*);
template void accumulate(std::span<const float>, std::span<double>);
template void accumulate(std::span<const double>, std::span<double>);

}  // namespace fringe::correlator
