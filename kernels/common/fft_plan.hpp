// FFTW's plans, in either precision.
#pragma once

#include <fftw3.h>

#include <cmath>
#include <complex>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "fringe/buffer.hpp"

namespace fringe {

// Real numbers lie in an array of cells, two to each.
enum class FftKind { forward, backward, forward_from_real, backward_to_real };

// The customary count for one complex transform. FFTW's algorithms do somewhat fewer.
inline double fft_flops(double length) { return 5 * length * std::log2(length); }

// Plans are made on one thread. Any number may execute one at once, each on its own arrays.
template <class Real>
class FftPlan {
 public:
  using Cell = std::complex<Real>;

  // `effort` is FFTW_ESTIMATE, or FFTW_MEASURE, which overwrites both arrays.
  FftPlan(const std::vector<int>& shape, Cell* from, Cell* to, FftKind kind, unsigned effort,
          int threads)
      : kind_(kind) {
    const auto rank = static_cast<int>(shape.size());
    if (threads > 1) {
      pick(fftw_init_threads, fftwf_init_threads)();
      pick(fftw_plan_with_nthreads, fftwf_plan_with_nthreads)(threads);
    }
    if (kind == FftKind::forward_from_real) {
      plan_.reset(pick(fftw_plan_dft_r2c, fftwf_plan_dft_r2c)(rank, shape.data(), *pairs(from),
                                                              pairs(to), effort));
    } else if (kind == FftKind::backward_to_real) {
      plan_.reset(pick(fftw_plan_dft_c2r, fftwf_plan_dft_c2r)(rank, shape.data(), pairs(from),
                                                              *pairs(to), effort));
    } else {
      const int sign = kind == FftKind::forward ? FFTW_FORWARD : FFTW_BACKWARD;
      plan_.reset(pick(fftw_plan_dft, fftwf_plan_dft)(rank, shape.data(), pairs(from), pairs(to),
                                                      sign, effort));
    }
    if (threads > 1) pick(fftw_plan_with_nthreads, fftwf_plan_with_nthreads)(1);
    if (!plan_) throw std::runtime_error("FFTW could not plan a transform");
  }

  // A serial transform between two lines. By default only backward_to_real spoils its input.
  static FftPlan of_line(int length, FftKind kind, unsigned effort) {
    Buffer<Cell> from(length);
    Buffer<Cell> to(length);
    return FftPlan({length}, from.data(), to.data(), kind, effort, 1);
  }

  // REQUIRES: the arrays are aligned like the planned ones, and the same only if those were.
  void execute(Cell* from, Cell* to) const {
    if (kind_ == FftKind::forward_from_real) {
      pick(fftw_execute_dft_r2c, fftwf_execute_dft_r2c)(plan_.get(), *pairs(from), pairs(to));
    } else if (kind_ == FftKind::backward_to_real) {
      pick(fftw_execute_dft_c2r, fftwf_execute_dft_c2r)(plan_.get(), pairs(from), *pairs(to));
    } else {
      pick(fftw_execute_dft, fftwf_execute_dft)(plan_.get(), pairs(from), pairs(to));
    }
  }

 private:
  static constexpr bool is_double = std::is_same_v<Real, double>;
  using Handle = std::conditional_t<is_double, fftw_plan, fftwf_plan>;

  template <class OfDouble, class OfFloat>
  static auto pick(OfDouble of_double, OfFloat of_float) {
    if constexpr (is_double) {
      return of_double;
    } else {
      return of_float;
    }
  }
  static auto* pairs(Cell* cells) {
    return reinterpret_cast<std::conditional_t<is_double, fftw_complex, fftwf_complex>*>(cells);
  }
  struct Deleter {
    void operator()(Handle plan) const { pick(fftw_destroy_plan, fftwf_destroy_plan)(plan); }
  };

  FftKind kind_;
  std::unique_ptr<std::remove_pointer_t<Handle>, Deleter> plan_;
};

}  // namespace fringe
