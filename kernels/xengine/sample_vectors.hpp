// Moves samples into vectors, and sums out of them. Only files that are built once per instruction
// set include this.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/xengine/tile_loops.hpp"
#include "support/vector.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

using std::ptrdiff_t;
using xengine::Nibbles;
using xengine::Range;
using xengine::Slab;
using xengine::slab_planes;
using Ints = Simd<std::int32_t>::Vector;
using Words = Simd<std::uint32_t>::Vector;
using Shorts = Simd<std::int16_t>::Vector;
using Halves = Simd<std::uint16_t>::Vector;

constexpr ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

// A vector's worth of `Narrow`s, each in the low bits of a word.
template <class Narrow>
Words widen(const void* from) {
#if defined(__AVX512F__)
  // The masks keep GCC 12 from warning of an undefined vector.
  if constexpr (sizeof(Narrow) == 1)
    return Words(_mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128((const __m128i_u*)from)));
  return Words(_mm512_maskz_cvtepu16_epi32(0xffff, _mm256_loadu_si256((const __m256i_u*)from)));
#elif defined(__AVX2__)
  if constexpr (sizeof(Narrow) == 1) return Words(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  return Words(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u*)from)));
#else
  Narrow narrow[4];
  __builtin_memcpy(narrow, from, sizeof narrow);
  return Words{narrow[0], narrow[1], narrow[2], narrow[3]};
#endif
}

// The bytes re, im, re, im of each stream in two spectra.
inline Halves two_spectra(const std::int8_t* first, const std::int8_t* second) {
  return Halves(widen<std::uint16_t>(first) | widen<std::uint16_t>(second) << 16);
}
inline Halves two_spectra(const Nibbles* first, const Nibbles* second) {
  const auto both = Halves(widen<std::uint8_t>(first) | widen<std::uint8_t>(second) << 16);
  return (Halves(Shorts(both << 12) >> 12) & 0xff) | Halves(Shorts(both << 8) >> 12) << 8;
}

// Writes or adds the first `count` elements of `value`, or all of them if there are fewer.
template <class Sum>
void put(Sum* to, typename Simd<Sum>::Vector value, ptrdiff_t count, bool add) {
  if (count >= Simd<Sum>::lanes) {
    Simd<Sum>::store(to, add ? value + Simd<Sum>::load(to) : value);
    return;
  }
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask16>((1U << count * sizeof(Sum) / 4) - 1);
  if (add) value += decltype(value)(_mm512_maskz_loadu_epi32(mask, to));
  _mm512_mask_storeu_epi32(to, mask, __m512i(value));
#else
  for (ptrdiff_t k = 0; k < count; ++k) to[k] = add ? to[k] + value[k] : value[k];
#endif
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
