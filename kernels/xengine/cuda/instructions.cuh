// The PTX instructions of the X-engine's kernels.
#pragma once

#include <array>

#include "device/cuda/launch.cuh"

namespace fringe::xengine {

// A lane's share of 16 streams by 16 spectra. A word holds re, im, re, im of spectra 2q and 2q + 1,
// where q = lane % 4, for stream lane / 4. Words 1 and 3 are 8 streams on; 2 and 3, 8 spectra on.
using Fragment = std::array<unsigned, 4>;
// A lane's share of 16 by 8 sums: rows lane / 4 and 8 further, each with columns 2q and 2q + 1.
using Products = std::array<int, 4>;
// By 16 streams of the rows, and by 8 of the columns.
template <std::size_t rows, std::size_t columns>
using WarpProducts = std::array<std::array<Products, 2 * columns>, rows>;

}  // namespace fringe::xengine

#ifdef __CUDACC__
#define FRINGE_UNROLL _Pragma("unroll")

namespace fringe::xengine {

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts a copy from global to shared memory. Unless `exists`, it reads nothing and writes zeros.
template <class Chunk>
__device__ void copy_async(Chunk* to, const Chunk* from, bool exists) {
  const int bytes = exists ? sizeof(Chunk) : 0;
  if constexpr (sizeof(Chunk) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                 "l"(from), "n"(sizeof(Chunk)), "r"(bytes));
  }
}

__device__ inline void end_copy_group() { asm volatile("cp.async.commit_group;"); }

// Waits for all of this thread's groups but the latest `pending`.
template <int pending>
__device__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}

// Lanes 8w to 8w + 7 point to the 8 spectra of word w, each with its 8 streams in 16 bytes.
__device__ inline Fragment load_fragment(const void* row) {
  Fragment words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
  return words;
}

// Adds the dot product of the 32 signed bytes of every stream in `a` with every stream in `b`.
template <std::size_t rows, std::size_t columns>
__device__ __forceinline__ void add_products(const std::array<Fragment, rows>& a,
                                             const std::array<Fragment, columns>& b,
                                             WarpProducts<rows, columns>& sums) {
  FRINGE_UNROLL
  for (std::size_t n = 0; n < 2 * columns; ++n) {
    FRINGE_UNROLL
    for (std::size_t m = 0; m < rows; ++m) {
      Products& sum = sums[m][n];
      asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%8, %9}, {%0, %1, %2, %3};"
          : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
          : "r"(a[m][0]), "r"(a[m][1]), "r"(a[m][2]), "r"(a[m][3]), "r"(b[n / 2][n % 2]),
            "r"(b[n / 2][n % 2 + 2]));
    }
  }
}

// For output that is not read again: it leaves the cache first.
__device__ inline void store_once(gpu::Pair<std::int64_t>* to, gpu::Pair<std::int64_t> value) {
  __stcs(reinterpret_cast<longlong2*>(to), make_longlong2(value.re, value.im));
}

__device__ inline unsigned swap_parts(unsigned word) { return __byte_perm(word, 0, 0x2301); }

__device__ inline int add_real_parts(unsigned word, int sum) {
  return __dp4a(static_cast<int>(word), 0x00010001, sum);
}

}  // namespace fringe::xengine
#endif
