#include "fringe/isa.hpp"

#include <algorithm>
#include <array>

namespace fringe {
namespace {

constexpr std::array<std::string_view, 4> names{"baseline", "avx2", "avx512", "neon"};

std::vector<Isa> detect() {
  std::vector<Isa> isas{Isa::baseline};
#if defined(__x86_64__) && !defined(FRINGE_BASELINE_ONLY)
  // These also ask whether the operating system saves the registers.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    isas.push_back(Isa::avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      isas.push_back(Isa::avx512);
    }
  }
#elif defined(__aarch64__)
  isas.push_back(Isa::neon);
#endif
  return isas;
}

}  // namespace

std::string_view name_of(Isa isa) { return names.at(static_cast<std::size_t>(isa)); }

Isa isa_named(std::string_view name) {
  return static_cast<Isa>(std::ranges::find(names, name) - names.begin());
}

const std::vector<Isa>& host_isas() {
  static const std::vector<Isa> isas = detect();
  return isas;
}

}  // namespace fringe
