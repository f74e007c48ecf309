// FFTW stands in for cuFFT.
#include <fftw3.h>

#include "kernels/fft/cuda/spectrum.hpp"

namespace fringe::fft::cuda {

std::function<void()> plan_image(int side, bool in_double, void* half, void* pixels) {
  return [=] {
    if (in_double) {
      fftw_plan plan = fftw_plan_dft_c2r_2d(side, side, static_cast<fftw_complex*>(half),
                                            static_cast<double*>(pixels), FFTW_ESTIMATE);
      fftw_execute(plan);
      fftw_destroy_plan(plan);
    } else {
      fftwf_plan plan = fftwf_plan_dft_c2r_2d(side, side, static_cast<fftwf_complex*>(half),
                                              static_cast<float*>(pixels), FFTW_ESTIMATE);
      fftwf_execute(plan);
      fftwf_destroy_plan(plan);
    }
  };
}

}  // namespace fringe::fft::cuda
