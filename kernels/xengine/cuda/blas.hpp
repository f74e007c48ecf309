// cuBLAS's Hermitian rank-k update. cuda/blas.cpp implements it, and tests/cuda/ stands in for it.
#pragma once

#include <functional>

#include "kernels/xengine/cuda/launchers.hpp"

namespace fringe::xengine {

// Starts one cherk for each channel of the job, which fills the upper triangle of that channel's
// column-major square. The calls are ordered with the launches before and after them.
using Cherk = std::function<void(const FloatJob& job, gpu::Pair<float>* squares)>;

// The channels take turns on `queues` CUDA streams. Throws if cuBLAS cannot be loaded.
Cherk make_cherk(int queues);

}  // namespace fringe::xengine
