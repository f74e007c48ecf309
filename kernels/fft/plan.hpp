// FFTW's backward transforms, in either precision.
#pragma once

#include <fftw3.h>

#include <cmath>
#include <complex>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "fringe/buffer.hpp"

namespace fringe::fft {

enum class Output { complex, real };

// The customary count for one complex transform. FFTW's algorithms do somewhat fewer.
inline double line_flops(double length) { return 5 * length * std::log2(length); }

// Plans are made on one thread. Any number may execute one at once, each on its own arrays.
template <class Real>
class Plan {
 public:
  using Cell = std::complex<Real>;

  // `effort` is FFTW_ESTIMATE, or FFTW_MEASURE, which overwrites both arrays.
  Plan(const std::vector<int>& shape, Cell* from, Cell* to, Output output, unsigned effort,
       int threads)
      : output_(output) {
    const auto rank = static_cast<int>(shape.size());
    if (threads > 1) {
      pick(fftw_init_threads, fftwf_init_threads)();
      pick(fftw_plan_with_nthreads, fftwf_plan_with_nthreads)(threads);
    }
    plan_.reset(output == Output::real
                    ? pick(fftw_plan_dft_c2r, fftwf_plan_dft_c2r)(rank, shape.data(), pairs(from),
                                                                  *pairs(to), effort)
                    : pick(fftw_plan_dft, fftwf_plan_dft)(rank, shape.data(), pairs(from),
                                                          pairs(to), FFTW_BACKWARD, effort));
    if (threads > 1) pick(fftw_plan_with_nthreads, fftwf_plan_with_nthreads)(1);
    if (!plan_) throw std::runtime_error("FFTW could not plan a transform");
  }

  // A serial transform from one line to another. With complex output it leaves its input alone.
  static Plan of_line(int length, Output output, unsigned effort) {
    Buffer<Cell> from(length);
    Buffer<Cell> to(length);
    return Plan({length}, from.data(), to.data(), output, effort, 1);
  }

  // REQUIRES: the arrays are aligned like the planned ones, and the same only if those were.
  void execute(Cell* from, Cell* to) const {
    if (output_ == Output::real) {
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

  Output output_;
  std::unique_ptr<std::remove_pointer_t<Handle>, Deleter> plan_;
};

}  // namespace fringe::fft
