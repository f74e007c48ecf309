// Stores that go past the caches, for output that is not read again soon. They save reading each
// line before it is overwritten. Without SSE2 they are plain stores.
#pragma once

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

// A thread calls this before another may read what it streamed.
inline void finish_streams() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace fringe::fft
