// The two steps of the image on a GPU. All pointers are the device's.
#pragma once

#include <functional>

#include "kernels/uv/cuda/batch.hpp"

namespace fringe::fft::cuda {

template <class Real>
struct Spectrum {
  int side = 0;
  const uv::cuda::Corner* tiles = nullptr;
  std::size_t tile_count = 0;
  const gpu::Pair<Real>* packed = nullptr;
  const gpu::Pair<Real>* factors = nullptr;  // Centring's, by frequency.
  gpu::Pair<Real>* half = nullptr;           // `side` rows of side / 2 + 1.

  // Adds the Hermitian part of the tiles to `half`.
  void scatter() const;
};

}  // namespace fringe::fft::cuda
