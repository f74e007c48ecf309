// GCC vector types as wide as the instruction set that the including file is compiled for.
//
// Only files that are built once per instruction set include this (cmake/Parts.cmake). Everything
// here has internal linkage, so the linker cannot hand one set's copy to another.
#pragma once

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int vector_registers = 32;
#else
constexpr int vector_registers = 16;
#endif

template <class Real>
struct Simd {
  static constexpr int lanes = vector_bytes / sizeof(Real);
  // An alias declaration would drop the attribute from a dependent type.
  typedef Real Vector __attribute__((vector_size(vector_bytes)));  // NOLINT(modernize-use-using)

  // Neither needs an aligned address.
  static Vector load(const Real* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }
  static void store(Real* to, Vector vector) { __builtin_memcpy(to, &vector, sizeof vector); }
};

// Keeps vectors in registers. Otherwise GCC loads one again for each multiply that uses it.
template <class... Vectors>
void hold(Vectors&... vectors) {
  [[maybe_unused]] const auto one = [](auto& vector) {
#if defined(__x86_64__)
    asm("" : "+v"(vector));
#else
    static_cast<void>(vector);
#endif
  };
  (one(vectors), ...);
}

// Makes later accesses use this pointer and a constant. Otherwise GCC computes each address anew.
template <class T>
void hold_address(T*& pointer) {
  asm("" : "+r"(pointer));
}

}  // namespace
}  // namespace fringe::FRINGE_ISA
