#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "fringe/isa.hpp"

namespace fringe {

// Whether the processor multiplies bytes on the vectors of `isa`.
// REQUIRES: the processor runs `isa`.
inline bool has_vnni([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (isa == Isa::avx512) return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_AVX512VNNI);
  if (isa == Isa::avx2) return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & 1U << 4);
#endif
  return false;
}

}  // namespace fringe
