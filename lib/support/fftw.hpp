#pragma once

#include <fftw3.h>

#include <complex>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace fringe {

struct FftwPlanDeleter {
  void operator()(fftw_plan plan) const { fftw_destroy_plan(plan); }
};
// Plans are made and destroyed on one thread. Any number may execute one at once on their own
// arrays.
using FftwPlan = std::unique_ptr<std::remove_pointer_t<fftw_plan>, FftwPlanDeleter>;

inline FftwPlan own(fftw_plan plan) {
  if (plan == nullptr) throw std::runtime_error("FFTW could not plan a transform");
  return FftwPlan(plan);
}

inline fftw_complex* as_fftw(std::complex<double>* values) {
  return reinterpret_cast<fftw_complex*>(values);
}

}  // namespace fringe
