// AMX's eight registers, each as 16 rows of 64 bytes. Only files that are built once per
// instruction set include this. It is assembly, because their flags must not let the compiler use
// AMX elsewhere.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// The thread has the registers while this lives. REQUIRES: has_amx().
class Matrices {
 public:
  static constexpr int rows = 16;
  static constexpr int row_bytes = 64;

  Matrices() {
    // NOLINTBEGIN(modernize-avoid-c-arrays)
    static constexpr struct {
      std::uint8_t palette[16] = {1};
      std::uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      std::uint8_t heights[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } shapes{};
    // NOLINTEND(modernize-avoid-c-arrays)
    asm volatile("ldtilecfg %0" : : "m"(shapes));
  }
  Matrices(const Matrices&) = delete;
  Matrices& operator=(const Matrices&) = delete;
  ~Matrices() { asm volatile("tilerelease"); }

  template <int To>
  static void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(To));
  }
  template <int To>
  static void load(const void* from) {
    asm volatile("tileloadd (%1,%2), %%tmm%c0" : : "i"(To), "r"(from), "r"(stride) : "memory");
  }
  // It leaves the first cache to what is read more often.
  template <int To>
  static void load_once(const void* from) {
    asm volatile("tileloaddt1 (%1,%2), %%tmm%c0" : : "i"(To), "r"(from), "r"(stride) : "memory");
  }
  template <int From>
  static void store(void* to) {
    asm volatile("tilestored %%tmm%c0, (%1,%2)" : : "i"(From), "r"(to), "r"(stride) : "memory");
  }
  // In words: Sum[m][n] += Σ Left[m][k] · Right[k][n], each a dot product of four signed bytes.
  template <int Sum, int Left, int Right>
  static void multiply_add() {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sum), "i"(Left), "i"(Right));
  }

 private:
  static constexpr std::ptrdiff_t stride = row_bytes;
};

}  // namespace
}  // namespace fringe::FRINGE_ISA
