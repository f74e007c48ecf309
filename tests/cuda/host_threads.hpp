// Enough of CUDA C++ to run the project's kernels on the host, for tests. Blocks run one after
// another. A block's threads are fibres, each of which runs until it meets a barrier, so a missing
// barrier gives a wrong result.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-*): CUDA's own names.
#define __global__
#define __device__
#define __host__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}  // NOLINT
  unsigned x, y, z;
};
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp();

namespace fringe::gpu {
namespace host {

// Throws std::logic_error if a device would refuse the shape, or if the threads deadlock.
void run_blocks(dim3 blocks, dim3 threads, std::size_t shared_bytes,
                const std::function<void()>& kernel);
void* shared_memory();
int lane();

// Waits for the whole warp. Returns the 32 lanes' offers, each of `bytes`, one after another.
constexpr std::size_t max_offer_bytes = 128;
const std::byte* offer(const void* mine, std::size_t bytes);

template <class T>
std::array<T, 32> exchange(const T& mine) {
  static_assert(sizeof(T) <= max_offer_bytes);
  std::array<T, 32> all;
  std::memcpy(all.data(), offer(&mine, sizeof(T)), sizeof(all));
  return all;
}

}  // namespace host

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(host::shared_memory());
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, std::size_t shared_bytes,
            const Arguments&... arguments) {
  host::run_blocks(blocks, threads, shared_bytes, [&] { kernel(arguments...); });
}

}  // namespace fringe::gpu

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  std::memcpy(&value, fringe::gpu::host::offer(&value, sizeof(T)) + lane % 32 * sizeof(T),
              sizeof(T));
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, fringe::gpu::host::lane() ^ bits);
}

template <class T>
T atomicAdd(T* sum, T term) {
  const T old = *sum;
  *sum += term;
  return old;
}

template <class T>
T __ldg(const T* value) {
  return *value;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-*)

using std::max;
using std::min;
