// A complex number as kernels hold it: laid out like std::complex, and aligned for one load.
#pragma once

namespace fringe::gpu {

template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real re;
  Real im;
};

}  // namespace fringe::gpu
