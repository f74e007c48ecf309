// cherk on the host, as BLAS defines it: the lower triangle is left alone.
#include "device/cuda/libraries.hpp"

namespace fringe::gpu {

Cherk plan_cherk(int /*queues*/) {
  return [](const Matrices& a, Pair<float>* squares) {
    const std::size_t side = a.rows;
    for (std::size_t column = 0; column < a.count * side; ++column) {
      const std::size_t j = column % side;
      for (std::size_t i = 0; i <= j; ++i) {
        const Pair<float>* x = a.first + column / side * a.stride;
        Pair<float> sum{};
        for (int t = 0; t < a.columns; ++t, x += a.column_stride) {
          sum.re += x[i].re * x[j].re + x[i].im * x[j].im;
          sum.im += x[i].im * x[j].re - x[i].re * x[j].im;
        }
        squares[column * side + i] = sum;
      }
    }
  };
}

}  // namespace fringe::gpu
