// cherk on the host, as BLAS defines it: the lower triangle is left alone.
#include "kernels/xengine/cuda/blas.hpp"

namespace fringe::xengine {

Cherk make_cherk(int /*queues*/) {
  return [](const FloatJob& job, gpu::Pair<float>* squares) {
    const std::size_t side = job.streams;
    for (std::size_t column = 0; column < job.channels * side; ++column) {
      const std::size_t j = column % side;
      for (std::size_t i = 0; i <= j; ++i) {
        const gpu::Pair<float>* x = job.samples + column / side * job.channel_stride;
        gpu::Pair<float> sum{};
        for (int t = 0; t < job.spectra; ++t, x += job.spectrum_stride) {
          sum.re += x[i].re * x[j].re + x[i].im * x[j].im;
          sum.im += x[i].im * x[j].re - x[i].re * x[j].im;
        }
        squares[column * side + i] = sum;
      }
    }
  };
}

}  // namespace fringe::xengine
