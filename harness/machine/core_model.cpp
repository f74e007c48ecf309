#include "harness/machine/core_model.hpp"

#include <algorithm>
#include <initializer_list>

namespace fringe {
namespace {

bool among(int model, std::initializer_list<int> models) {
  return std::ranges::count(models, model) > 0;
}

std::optional<CoreModel> amd(int family, int model) {
  if (family == 0x17 && model < 0x30) return CoreModel{"Zen", 8, 8, 0};
  if (family == 0x17) return CoreModel{"Zen 2", 8, 16, 0};
  // Zen 4 takes a 512-bit vector through its 256-bit pipes in two halves.
  if (family == 0x19) return CoreModel{"Zen 3 or 4", 8, 16, 16};
  if (family == 0x1a && among(model, {0x24, 0x60})) return CoreModel{"Zen 5 mobile", 8, 16, 16};
  if (family == 0x1a) return CoreModel{"Zen 5", 8, 16, 32};
  return std::nullopt;
}

std::optional<CoreModel> intel(int model) {
  if (among(model, {0x3c, 0x3d, 0x3f, 0x45, 0x46, 0x47, 0x4f, 0x56}))
    return CoreModel{"Haswell or Broadwell", 4, 16, 0};
  if (among(model, {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}))
    return CoreModel{"Skylake client", 4, 16, 0};
  if (among(model, {0x7e, 0x8c, 0x8d, 0xa7})) return CoreModel{"Ice Lake client", 4, 16, 16};
  // The cheaper Skylake Xeons have one AVX-512 unit of the two.
  if (among(model, {0x55, 0x6a, 0x6c})) return CoreModel{"Skylake or Ice Lake server", 4, 16, 32};
  if (among(model, {0x8f, 0xcf, 0xad})) return CoreModel{"Sapphire Rapids or later", 6, 16, 32};
  return std::nullopt;
}

std::optional<CoreModel> arm(int part) {
  if (among(part, {0xd0c, 0xd49, 0xd8e})) return CoreModel{"Neoverse N", 8, 0, 0};
  if (among(part, {0xd40, 0xd4f, 0xd84})) return CoreModel{"Neoverse V", 16, 0, 0};
  return std::nullopt;
}

}  // namespace

std::optional<CoreModel> core_model(const CpuIdentity& cpu) {
  if (cpu.vendor == "AuthenticAMD") return amd(cpu.family, cpu.model);
  if (cpu.vendor == "GenuineIntel" && cpu.family == 6) return intel(cpu.model);
  if (cpu.vendor == "0x41") return arm(cpu.model);
  return std::nullopt;
}

}  // namespace fringe
