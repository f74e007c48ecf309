// What a .cu file needs to define and start kernels. The tests compile such a file as C++ too, and
// then supply what stands under __CUDACC__ themselves.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/cuda/pair.hpp"

#ifdef __CUDACC__
#include "device/cuda/check.hpp"

namespace fringe::gpu {

// The block's `shared_bytes`, on a boundary of 16 bytes.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

// Does nothing if there are no blocks.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, std::size_t shared_bytes,
            const Arguments&... arguments) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  if (shared_bytes > std::size_t{48} << 10) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shared_bytes)),
          "reserving shared memory");
  }
  kernel<<<blocks, threads, shared_bytes>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace fringe::gpu
#endif

namespace fringe::gpu {

constexpr int warp_lanes = 32;
constexpr unsigned whole_warp = 0xffffffff;

constexpr unsigned blocks_for(std::size_t count, std::size_t each) {
  return static_cast<unsigned>((count + each - 1) / each);
}

}  // namespace fringe::gpu
