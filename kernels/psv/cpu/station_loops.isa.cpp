#include "kernels/common/vector_maths.hpp"
#include "kernels/psv/cpu/loops.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using psv::station_sources;

template <class Real, int stokes>
void add_products(const psv::StationJob<Real>& job) {
  using M = Maths<Real>;
  using Complex = typename M::Complex;
  typename M::Wide per_m{};
  typename M::Vector flux_jy[station_sources][stokes] = {};
  for (int lane = 0; lane < job.channels; ++lane) {
    per_m[lane] = job.half_turns_per_m[lane];
    for (int s = 0; s < job.sources; ++s) {
      for (int k = 0; k < stokes; ++k)
        flux_jy[s][k][lane] = job.flux_jy[s * job.flux_stride + lane * stokes + k];
    }
  }
  auto* const phasors = reinterpret_cast<Complex*>(job.phasors);
  for (std::size_t station = 0; station < job.stations; ++station) {
    const double* const uvw_m = job.uvw_m + 3 * (job.first_station + station);
    for (int s = 0; s < job.sources; ++s) {
      const double* const lmn = job.directions + 3 * s;
      phasors[station * station_sources + s] =
          M::phasor(per_m, uvw_m[0] * lmn[0] + uvw_m[1] * lmn[1] + uvw_m[2] * lmn[2]);
    }
  }
  auto* sums = reinterpret_cast<Complex*>(job.sums);
  for (std::size_t row = 0; row < job.rows; ++row, sums += stokes) {
    const Complex* const p = phasors + (job.pairs[2 * row] - job.first_station) * station_sources;
    const Complex* const q =
        phasors + (job.pairs[2 * row + 1] - job.first_station) * station_sources;
    Complex sum[stokes];
    for (int k = 0; k < stokes; ++k) sum[k] = sums[k];
    for (int s = 0; s < job.sources; ++s) {
      const Complex z = p[s] * q[s].conjugate();
      for (int k = 0; k < stokes; ++k)
        sum[k] = sum[k] + Complex{flux_jy[s][k] * z.re, flux_jy[s][k] * z.im};
    }
    for (int k = 0; k < stokes; ++k) sums[k] = sum[k];
  }
}

}  // namespace

template <class Real>
psv::StationLoops<Real> station_loops(bool full) {
  return {Simd<Real>::lanes, full ? &add_products<Real, 4> : &add_products<Real, 1>};
}

template psv::StationLoops<float> station_loops(bool);
template psv::StationLoops<double> station_loops(bool);

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
