#include "kernels/psv/cpu/loops.hpp"
#include "kernels/psv/cpu/vector_maths.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using psv::LoopJob;
using psv::LoopSource;
using psv::Tile;
using psv::tile_channels;

// A tile's sums over some sources, which stay in the L1 cache.
template <class Real>
class TileSum {
 public:
  static void add(const LoopJob<Real>& job, const Tile& tile, std::size_t begin, std::size_t end,
                  Real* sums) {
    TileSum sum(job, tile);
    sum.add_sources(begin, end);
    for (int k = 0; k < tile.channels * job.correlations; ++k, sums += 2 * lanes) {
      Simd<Real>::store(sums, Simd<Real>::load(sums) + sum.sums_[k].re);
      Simd<Real>::store(sums + lanes, Simd<Real>::load(sums + lanes) + sum.sums_[k].im);
    }
  }

 private:
  using M = Maths<Real>;
  using Vector = typename M::Vector;
  using Wide = typename M::Wide;
  using Complex = typename M::Complex;
  static constexpr int lanes = M::lanes;
  static constexpr int anchor = psv::anchor_channels<Real>;
  // Sources whose recurrences, of five vectors each, fit in the registers together.
  static constexpr int group = vector_registers / 8;

  // z[k+1] = 2 cos δ · z[k] − z[k−1]
  struct Recurrence {
    Complex now, before;
    Vector twice_cosine;

    // Takes `behind` two channels on.
    void leap(Complex& behind, const Complex& ahead) const {
      behind.re = twice_cosine * ahead.re - behind.re;
      behind.im = twice_cosine * ahead.im - behind.im;
    }
    void advance() {
      Complex next = before;
      leap(next, now);
      before = now;
      now = next;
    }
  };

  TileSum(const LoopJob<Real>& job, const Tile& tile)
      : job_(job), channels_(job.channels + tile.channel), tile_(tile) {
    for (int lane = 0; lane < lanes; ++lane) {
      const std::size_t index = tile.row + lane;
      const psv::LoopRow* const row = &job.rows[index < job.row_count ? index : job.row_count - 1];
      rows_[lane] = row;
      u_[lane] = row->u_m;
      v_[lane] = row->v_m;
      w_[lane] = row->w_m;
      du_[lane] = row->du_m;
      dv_[lane] = row->dv_m;
      dw_[lane] = row->dw_m;
    }
    __builtin_memset(sums_, 0, sizeof(Complex) * tile.channels * job.correlations);
  }

  void add_sources(std::size_t begin, std::size_t end) {
    const bool plain =
        job_.recurs && !job_.smears_time && !job_.smears_frequency && job_.jones == nullptr;
    std::size_t points[group];
    int waiting = 0;
    for (std::size_t source = begin; source < end; ++source) {
      if (!plain || job_.sources[source].gaussian) {
        add_one(source);
        continue;
      }
      points[waiting++] = source;
      if (waiting < group) continue;
      job_.stokes_count == 1 ? add_points<1>(points) : add_points<4>(points);
      waiting = 0;
    }
    for (int k = 0; k < waiting; ++k) add_one(points[k]);
  }

  const Real* flux_of(std::size_t source) const {
    return job_.flux_jy + (source * job_.channel_count + tile_.channel) * job_.stokes_count;
  }

  void find_path(const LoopSource& source, Wide& path_m) const {
    path_m = u_ * source.l + v_ * source.m + w_ * source.n;
  }

  int anchor_end(int first) const {
    return first + anchor < tile_.channels ? first + anchor : tile_.channels;
  }

  [[gnu::always_inline]] Recurrence start(const Wide& path_m, const Complex& step,
                                          int channel) const {
    const Complex now = M::phasor(path_m, channels_[channel].half_turns_per_m);
    return {now, now * step.conjugate(), step.re + step.re};
  }

  // The phasors never leave the registers, and a group shares each load and store of a sum.
  template <int stokes>
  [[gnu::noinline]] void add_points(const std::size_t* points) {
    Wide paths_m[group];
    Complex steps[group];
    const Real* flux_jy[group];
    for (int s = 0; s < group; ++s) {
      find_path(job_.sources[points[s]], paths_m[s]);
      steps[s] = M::phasor(paths_m[s], job_.step_per_m);
      flux_jy[s] = flux_of(points[s]);
    }
    for (int first = 0; first < tile_.channels; first += anchor) {
      Recurrence z[group];
#pragma GCC unroll 4
      for (int s = 0; s < group; ++s) z[s] = start(paths_m[s], steps[s], first);
      const std::ptrdiff_t last = anchor_end(first);
      // The two phasors take turns, which saves copying one to the other.
      std::ptrdiff_t channel = first;
      for (; channel + 1 < last; channel += 2) {
        add_channel<stokes, &Recurrence::now>(z, flux_jy, channel);
        for (Recurrence& one : z) one.leap(one.before, one.now);
        add_channel<stokes, &Recurrence::before>(z, flux_jy, channel + 1);
        for (Recurrence& one : z) one.leap(one.now, one.before);
      }
      if (channel < last) add_channel<stokes, &Recurrence::now>(z, flux_jy, channel);
    }
  }

  template <int stokes, Complex Recurrence::*phasor>
  [[gnu::always_inline]] void add_channel(const Recurrence* z, const Real* const* flux_jy,
                                          std::ptrdiff_t channel) {
#pragma GCC unroll 4
    for (int part = 0; part < stokes; ++part) {
      const std::ptrdiff_t k = channel * stokes + part;
      Vector re = sums_[k].re;
      Vector im = sums_[k].im;
      hold(re, im);
      for (int s = 0; s < group; ++s) {
        re += flux_jy[s][k] * (z[s].*phasor).re;
        im += flux_jy[s][k] * (z[s].*phasor).im;
      }
      sums_[k].re = re;
      sums_[k].im = im;
    }
  }

  // Any source, in one loop over the channels for each effect.
  [[gnu::noinline]] void add_one(std::size_t index) {
    const LoopSource& source = job_.sources[index];
    Wide path_m;
    find_path(source, path_m);
    find_phasors(path_m);
    if (source.gaussian) apply_shape(source);
    if (job_.smears_time) smear_time(source);
    if (job_.smears_frequency) smear_frequency(path_m);
    if (job_.jones != nullptr) return add_with_jones(index);
    job_.stokes_count == 1 ? add_responses<1>(index) : add_responses<4>(index);
  }

  void find_phasors(const Wide& path_m) {
    if (!job_.recurs) {
      for (int channel = 0; channel < tile_.channels; ++channel)
        responses_[channel] = M::phasor(path_m, channels_[channel].half_turns_per_m);
      return;
    }
    const Complex step = M::phasor(path_m, job_.step_per_m);
    for (int first = 0; first < tile_.channels; first += anchor) {
      Recurrence z = start(path_m, step, first);
      for (int channel = first; channel < anchor_end(first); ++channel, z.advance())
        responses_[channel] = z.now;
    }
  }

  void scale(int channel, Vector factor) {
    responses_[channel].re *= factor;
    responses_[channel].im *= factor;
  }

  void apply_shape(const LoopSource& source) {
    const Wide along = u_ * source.along_u + v_ * source.along_v;
    const Wide across = u_ * source.across_u + v_ * source.across_v;
    const Vector extent = M::narrow(along * along + across * across);
    for (int channel = 0; channel < tile_.channels; ++channel) {
      const double per_m = channels_[channel].half_turns_per_m;
      scale(channel, M::half_to_the(extent * static_cast<Real>(per_m * per_m)));
    }
  }

  void smear_time(const LoopSource& source) {
    const Wide drift_m = du_ * source.l + dv_ * source.m + dw_ * source.n;
    for (int channel = 0; channel < tile_.channels; ++channel)
      scale(channel, M::sinc(drift_m, channels_[channel].half_turns_per_m / 2));
  }

  void smear_frequency(const Wide& path_m) {
    Vector factor{};
    for (int channel = 0; channel < tile_.channels; ++channel) {
      const double width_per_m = channels_[channel].width_per_m;
      if (channel == 0 || width_per_m != channels_[channel - 1].width_per_m)
        factor = M::sinc(path_m, width_per_m);
      scale(channel, factor);
    }
  }

  template <int stokes>
  void add_responses(std::size_t source) {
    const Real* const flux_jy = flux_of(source);
    for (int channel = 0; channel < tile_.channels; ++channel) {
      const Complex response = responses_[channel];
      for (int k = channel * stokes; k < (channel + 1) * stokes; ++k) {
        sums_[k].re += flux_jy[k] * response.re;
        sums_[k].im += flux_jy[k] * response.im;
      }
    }
  }

  [[gnu::noinline]] void gather(const Real* jones, std::size_t psv::LoopRow::*station,
                                Complex* matrix) const {
#pragma GCC unroll 1
    for (int lane = 0; lane < lanes; ++lane) {
      const Real* const from = jones + rows_[lane]->*station;
      for (int k = 0; k < 4; ++k) {
        matrix[k].re[lane] = from[2 * k];
        matrix[k].im[lane] = from[2 * k + 1];
      }
    }
  }

  [[gnu::noinline]] void add_with_jones(std::size_t source) {
    const bool full = job_.stokes_count == 4;
    const bool circular = job_.circular;
    const Real* flux_jy = flux_of(source);
    Complex p[4]{};
    Complex q[4]{};
    for (int channel = 0; channel < tile_.channels; ++channel, flux_jy += job_.stokes_count) {
      if (channel == 0 || job_.jones_channel_stride != 0) {
        const Real* const jones = job_.jones + source * job_.jones_source_stride +
                                  (tile_.channel + channel) * job_.jones_channel_stride;
        gather(jones, &psv::LoopRow::first, p);
        gather(jones, &psv::LoopRow::second, q);
      }
      // The brightness is [top, cross; conj(cross), bottom].
      const auto stokes = [&](int k) { return full ? flux_jy[k] : Real(0); };
      const Real top = flux_jy[0] + stokes(circular ? 3 : 1);
      const Real bottom = flux_jy[0] - stokes(circular ? 3 : 1);
      const Complex cross{stokes(circular ? 1 : 2) - Vector{}, stokes(circular ? 2 : 3) - Vector{}};
#pragma GCC unroll 1
      for (int i = 0; i < 4; i += 2) {
        const Complex left =
            (Complex{p[i].re * top, p[i].im * top} + p[i + 1] * cross.conjugate()) *
            responses_[channel];
        const Complex right = (p[i] * cross + Complex{p[i + 1].re * bottom, p[i + 1].im * bottom}) *
                              responses_[channel];
        for (int j = 0; j < 2; ++j) {
          Complex& sum = sums_[4 * channel + i + j];
          sum = sum + left * q[2 * j].conjugate() + right * q[2 * j + 1].conjugate();
        }
      }
    }
  }

  Complex sums_[4 * tile_channels];
  Complex responses_[tile_channels];
  Wide u_{}, v_{}, w_{}, du_{}, dv_{}, dw_{};
  const psv::LoopRow* rows_[lanes];
  const LoopJob<Real>& job_;
  const psv::LoopChannel* channels_;
  Tile tile_;
};

}  // namespace

template <class Real>
psv::Loops<Real> psv_loops() {
  return {Simd<Real>::lanes, &TileSum<Real>::add};
}

template psv::Loops<float> psv_loops();
template psv::Loops<double> psv_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
