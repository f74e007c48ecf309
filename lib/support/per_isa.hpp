// Declares and chooses a function that is compiled once for each instruction set.
#pragma once

#include "fringe/isa.hpp"

// Repeats `declaration` in the namespace of each instruction set.
#define FRINGE_PER_ISA(declaration) \
  namespace baseline {              \
  declaration;                      \
  }                                 \
  namespace avx2 {                  \
  declaration;                      \
  }                                 \
  namespace avx512 {                \
  declaration;                      \
  }

// The copy of `function` for `isa`. Every 64-bit Arm has NEON, so there it is the baseline.
#if defined(__x86_64__) && !defined(FRINGE_BASELINE_ONLY)
#define FRINGE_FOR_ISA(isa, function) \
  ((isa) == ::fringe::Isa::avx512     \
       ? ::fringe::avx512::function   \
       : ((isa) == ::fringe::Isa::avx2 ? ::fringe::avx2::function : ::fringe::baseline::function))
#else
// GCC cannot resolve the name of a function template's instance after a comma alone.
#define FRINGE_FOR_ISA(isa, function) \
  (static_cast<void>(isa), true ? ::fringe::baseline::function : ::fringe::baseline::function)
#endif
