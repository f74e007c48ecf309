#include "kernels/common/vector_maths.hpp"
#include "kernels/psv/cpu/loops.hpp"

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

  // Likewise with an envelope, which takes two to five more.
  static constexpr int envelope_group = vector_registers / 10;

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
      const double squared = row->u_m * row->u_m + row->v_m * row->v_m;
      longest_squared_ = squared > longest_squared_ ? squared : longest_squared_;
    }
    const double per_m = channels_[job.step_per_m > 0 ? tile.channels - 1 : 0].half_turns_per_m;
    longest_squared_ *= per_m * per_m;
    for (int k = 0;
         job.envelopes_recur && (job.smears_time || job.smears_frequency) && k < tile.channels; ++k)
      inverses_[k] = static_cast<Real>(1 / channels_[k].half_turns_per_m);
    __builtin_memset(sums_, 0, sizeof(Complex) * tile.channels * job.correlations);
  }

  void add_sources(std::size_t begin, std::size_t end) {
    const bool smears = job_.smears_time || job_.smears_frequency;
    const bool plain = job_.recurs && !smears && job_.jones == nullptr;
    std::size_t points[group], shaped[envelope_group];
    int point_count = 0, shaped_count = 0;
    for (std::size_t source = begin; source < end; ++source) {
      const bool is_point = !job_.sources[source].gaussian;
      if (is_point && plain) {
        points[point_count++] = source;
        if (point_count < group) continue;
        job_.stokes_count == 1 ? add_points<1>(points) : add_points<4>(points);
        point_count = 0;
      } else if (is_point && job_.envelopes_recur) {
        points[point_count++] = source;
        if (point_count < envelope_group) continue;
        add_enveloped<false, true>(points);
        point_count = 0;
      } else if (job_.envelopes_recur && is_far_from_underflow(job_.sources[source])) {
        shaped[shaped_count++] = source;
        if (shaped_count < envelope_group) continue;
        smears ? add_enveloped<true, true>(shaped) : add_enveloped<true, false>(shaped);
        shaped_count = 0;
      } else {
        add_one(source);
      }
    }
    for (int k = 0; k < point_count; ++k) add_one(points[k]);
    for (int k = 0; k < shaped_count; ++k) add_one(shaped[k]);
  }

  bool is_far_from_underflow(const LoopSource& source) const {
    const double size = source.along_u * source.along_u + source.along_v * source.along_v +
                        source.across_u * source.across_u + source.across_v * source.across_v;
    return size * longest_squared_ < psv::most_halvings<Real>;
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

  // The real factor of a source's term, from one channel to the next. A Gaussian's is 2^-(e f²),
  // whose ratios form a geometric series. That of smearing is sin(a f) / (a f), whose sine recurs.
  template <bool Shaped, bool Smeared>
  struct Envelope {
    Vector shape, ratio, ratio_step;
    Vector sine, sine_before, twice_cosine;

    [[gnu::always_inline]] Vector next(Real inverse) {
      const Vector factor = !Smeared ? shape : (Shaped ? shape * sine : sine) * inverse;
      if constexpr (Shaped) {
        shape *= ratio;
        ratio *= ratio_step;
      }
      if constexpr (Smeared) {
        const Vector after = twice_cosine * sine - sine_before;
        sine_before = sine;
        sine = after;
      }
      return factor;
    }
  };

  // What a source keeps from one anchor to the next.
  struct Course {
    Wide path_m, drift_m;
    Complex step, drift_step;
    Vector extent, ratio_step, amplitude;
  };

  template <bool Shaped, bool Smeared>
  [[gnu::always_inline]] void find_course(const LoopSource& source, Course& course) const {
    const double step = job_.step_per_m;
    find_path(source, course.path_m);
    course.step = M::phasor(course.path_m, step);
    if constexpr (Shaped) {
      course.extent = extent_of(source);
      course.ratio_step = M::half_to_the(course.extent * static_cast<Real>(2 * step * step));
    }
    if constexpr (Smeared) {
      // A drift too small to change the factor, in place of none, spares the division by zero.
      const double least_m = 1e-9 / channels_[0].half_turns_per_m;
      const Wide drift_m = du_ * source.l + dv_ * source.m + dw_ * source.n;
      course.drift_m = drift_m * drift_m < least_m * least_m ? Wide{} + least_m : drift_m;
      course.drift_step = M::phasor(course.drift_m, -step / 2);
      course.amplitude = M::sinc(course.path_m, channels_[0].width_per_m) /
                         M::narrow(course.drift_m * (3.141592653589793 / 2));
    }
  }

  template <bool Shaped, bool Smeared>
  [[gnu::always_inline]] Envelope<Shaped, Smeared> envelope_at(const Course& course,
                                                               int channel) const {
    const double per_m = channels_[channel].half_turns_per_m, step = job_.step_per_m;
    Envelope<Shaped, Smeared> made{};
    if constexpr (Shaped) {
      made.shape = M::half_to_the(course.extent * static_cast<Real>(per_m * per_m));
      made.ratio = M::half_to_the(course.extent * static_cast<Real>(step * (2 * per_m + step)));
      made.ratio_step = course.ratio_step;
    }
    if constexpr (Smeared) {
      const Complex now = M::phasor(course.drift_m, -per_m / 2);
      made.sine = now.im * course.amplitude;
      made.sine_before = (now * course.drift_step.conjugate()).im * course.amplitude;
      made.twice_cosine = course.drift_step.re + course.drift_step.re;
    }
    return made;
  }

  template <bool Shaped, bool Smeared>
  void add_enveloped(const std::size_t* sources) {
    job_.stokes_count == 1 ? add_enveloped_as<1, Shaped, Smeared>(sources)
                           : add_enveloped_as<4, Shaped, Smeared>(sources);
  }

  template <int stokes, bool Shaped, bool Smeared>
  [[gnu::noinline]] void add_enveloped_as(const std::size_t* sources) {
    Course courses[envelope_group];
    const Real* flux_jy[envelope_group];
    for (int s = 0; s < envelope_group; ++s) {
      find_course<Shaped, Smeared>(job_.sources[sources[s]], courses[s]);
      flux_jy[s] = flux_of(sources[s]);
    }
    for (int first = 0; first < tile_.channels; first += anchor) {
      Recurrence z[envelope_group];
      Envelope<Shaped, Smeared> envelopes[envelope_group];
#pragma GCC unroll 3
      for (int s = 0; s < envelope_group; ++s) {
        z[s] = start(courses[s].path_m, courses[s].step, first);
        envelopes[s] = envelope_at<Shaped, Smeared>(courses[s], first);
      }
      const std::ptrdiff_t last = anchor_end(first);
#pragma GCC unroll 2
      for (std::ptrdiff_t channel = first; channel < last; ++channel) {
        Vector factors[envelope_group];
#pragma GCC unroll 3
        for (int s = 0; s < envelope_group; ++s) factors[s] = envelopes[s].next(inverses_[channel]);
#pragma GCC unroll 4
        for (std::ptrdiff_t k = channel * stokes; k < (channel + 1) * stokes; ++k) {
          Complex sum = sums_[k];
#pragma GCC unroll 3
          for (int s = 0; s < envelope_group; ++s) {
            const Vector weight = factors[s] * flux_jy[s][k];
            sum = {sum.re + weight * z[s].now.re, sum.im + weight * z[s].now.im};
          }
          sums_[k] = sum;
        }
#pragma GCC unroll 3
        for (int s = 0; s < envelope_group; ++s) z[s].advance();  // NOLINT(modernize-loop-convert)
      }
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

  Vector extent_of(const LoopSource& source) const {
    const Wide along = u_ * source.along_u + v_ * source.along_v;
    const Wide across = u_ * source.across_u + v_ * source.across_v;
    return M::narrow(along * along + across * across);
  }

  void apply_shape(const LoopSource& source) {
    const Vector extent = extent_of(source);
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
  Real inverses_[tile_channels]{};  // Of half_turns_per_m.
  double longest_squared_ = 0;      // Of u and v, in half-turns.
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
