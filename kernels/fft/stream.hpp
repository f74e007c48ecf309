// Stores that go past the caches, for output that is not read again soon. They save reading each
// line before it is overwritten. Without SSE2 they are plain stores.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace fringe::fft {

constexpr std::size_t stream_bytes = 16;

// Copies stream_bytes. REQUIRES: `to` is a multiple of that.
inline void stream(void* to, const void* from) {
#ifdef __SSE2__
  _mm_stream_si128(static_cast<__m128i*>(to), _mm_loadu_si128(static_cast<const __m128i*>(from)));
#else
  std::memcpy(to, from, stream_bytes);
#endif
}

// Copies `Bytes` from `first` and then as many from `second`.
template <std::size_t Bytes>
void stream_halves(void* to, const void* first, const void* second) {
  std::array<std::byte, 2 * Bytes> both;
  std::memcpy(both.data(), first, Bytes);
  std::memcpy(both.data() + Bytes, second, Bytes);
  for (std::size_t at = 0; at < both.size(); at += stream_bytes) {
    stream(static_cast<std::byte*>(to) + at, &both[at]);
  }
}

// A thread calls this before another may read what it streamed.
inline void finish_streams() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace fringe::fft
