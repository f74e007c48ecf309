// GCC vector types as wide as the instruction set that the including file is compiled for.
//
// Only files that are built once per instruction set include this (cmake/Parts.cmake). Everything
// here has internal linkage, so the linker cannot hand one set's copy to another.
#pragma once

#include <utility>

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

template <class Real, int Lanes = vector_bytes / sizeof(Real),
          class = std::make_integer_sequence<int, Lanes>>
struct Simd;

template <class Real, int Lanes, int... I>
struct Simd<Real, Lanes, std::integer_sequence<int, I...>> {
  static constexpr int lanes = Lanes;
  // An alias declaration would drop the attribute from a dependent type.
  // NOLINTNEXTLINE(modernize-use-using)
  typedef Real Vector __attribute__((vector_size(Lanes * sizeof(Real))));

  // Neither needs an aligned address.
  static Vector load(const Real* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }
  static void store(Real* to, Vector vector) { __builtin_memcpy(to, &vector, sizeof vector); }

  // Half 0 or 1 of a[0], b[0], a[1], b[1], ...
  template <int Half>
  static Vector zip(Vector a, Vector b) {
    return __builtin_shufflevector(a, b,
                                   ((Half * Lanes + I) / 2 + (Half * Lanes + I) % 2 * Lanes)...);
  }
  // The even or the odd lanes of `a`, and then those of `b`.
  template <int Odd>
  static Vector unzip(Vector a, Vector b) {
    return __builtin_shufflevector(a, b, (2 * I + Odd)...);
  }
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
