// The instructions of kernels/xengine/cuda/instructions.cuh on the host, as the PTX manual defines
// them. The tests put it in front of every .cu file.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "tests/cuda/host_threads.hpp"
// Which needs the above.
#include "kernels/xengine/cuda/instructions.cuh"

#define FRINGE_UNROLL

namespace fringe::xengine {

// A copy lands as late as it may, and spoils its target until then, so a missing wait or a stage
// that is reused too early gives a wrong result.
struct Copy {
  void* to;
  const void* from;  // Null for zeros.
  std::size_t bytes;
  int age;  // In ended groups.
};

inline std::vector<Copy>& pending_copies() {
  static std::array<std::vector<Copy>, 1024> of_threads;
  return of_threads[threadIdx.x];
}

template <class Chunk>
void copy_async(Chunk* to, const Chunk* from, bool exists) {
  if (exists && reinterpret_cast<std::uintptr_t>(from) % sizeof(Chunk) != 0)
    throw std::logic_error("cp.async from a misaligned address");
  std::memset(to, 0x55, sizeof(Chunk));
  pending_copies().push_back({to, exists ? from : nullptr, sizeof(Chunk), 0});
}

inline void end_copy_group() {
  for (Copy& copy : pending_copies()) ++copy.age;
}

template <int pending>
void await_copies() {
  std::erase_if(pending_copies(), [](const Copy& copy) {
    if (copy.age <= pending) return false;
    std::memset(copy.to, 0, copy.bytes);
    if (copy.from != nullptr) std::memcpy(copy.to, copy.from, copy.bytes);
    return true;
  });
}

inline Fragment load_fragment(const void* row) {
  const auto rows = gpu::host::exchange(static_cast<const std::uint16_t*>(row));
  const unsigned lane = threadIdx.x % gpu::warp_lanes;
  Fragment words{};
  for (unsigned w = 0; w < 4; ++w) {
    const unsigned first = 8 * w + lane % 4 * 2;
    words[w] = rows[first][lane / 4] | unsigned{rows[first + 1][lane / 4]} << 16;
  }
  return words;
}

inline int dot_bytes(unsigned a, unsigned b) {
  int sum = 0;
  for (; a != 0 && b != 0; a >>= 8, b >>= 8)
    sum += static_cast<std::int8_t>(a) * static_cast<std::int8_t>(b);
  return sum;
}

template <std::size_t rows, std::size_t columns>
void add_products(const std::array<Fragment, rows>& a, const std::array<Fragment, columns>& b,
                  WarpProducts<rows, columns>& sums) {
  const auto all_a = gpu::host::exchange(a);
  const auto all_b = gpu::host::exchange(b);
  const unsigned lane = threadIdx.x % gpu::warp_lanes;
  for (std::size_t m = 0; m < rows; ++m) {
    for (unsigned k = 0; k < 8; ++k) {
      const unsigned* of_rows = all_a[lane / 4 * 4 + k / 2][m].data() + k % 2 * 2;
      if (of_rows[0] == 0 && of_rows[1] == 0) continue;
      for (std::size_t n = 0; n < 4 * columns; ++n) {
        const unsigned word =
            all_b[(lane % 4 * 2 + n % 2) * 4 + k / 2][n / 4][k % 2 * 2 + n / 2 % 2];
        int* sum = &sums[m][n / 2][n % 2];
        sum[0] += dot_bytes(of_rows[0], word);
        sum[2] += dot_bytes(of_rows[1], word);
      }
    }
  }
}

inline void store_once(gpu::Pair<std::int64_t>* to, gpu::Pair<std::int64_t> value) { *to = value; }

inline unsigned swap_parts(unsigned word) {
  return (word & 0x00ff00ffU) << 8 | (word >> 8 & 0x00ff00ffU);
}

inline int add_real_parts(unsigned word, int sum) { return sum + dot_bytes(word, 0x00010001); }

}  // namespace fringe::xengine
