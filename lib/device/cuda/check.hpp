#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace fringe::gpu {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(status));
}

}  // namespace fringe::gpu
