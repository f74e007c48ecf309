// Stores of whole vectors that go past the caches, which saves reading the lines that they
// overwrite. Only files that are built once per instruction set include this.
#pragma once

#ifdef __AVX512F__
#include <immintrin.h>
#endif

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// REQUIRES: `to` is aligned to the vector.
template <class Vector>
void stream(void* to, Vector vector) {
#if defined(__AVX512F__)
  _mm512_stream_si512(static_cast<__m512i*>(to), reinterpret_cast<__m512i>(vector));
#else
  // Narrower stores would leave more lines half written than there are buffers to combine them in.
  __builtin_memcpy(to, &vector, sizeof vector);
#endif
}

// A thread calls this before another may read what it streamed.
inline void finish_streaming() {
#ifdef __AVX512F__
  _mm_sfence();
#endif
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
