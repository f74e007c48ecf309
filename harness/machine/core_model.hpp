// What a processor's core can do in one cycle, by its maker's description.
#pragma once

#include <optional>
#include <string>

#include "fringe/isa.hpp"

namespace fringe {

// As hwloc reports them: vendor, family and model on x86; implementer and part on Arm.
struct CpuIdentity {
  std::string vendor;
  int family = 0;
  int model = 0;
};

struct CoreModel {
  std::string name;
  // Flops a cycle in double. Float has twice as many.
  int baseline;
  int avx2;
  int avx512;

  int flops_per_cycle(Isa isa) const {
    return isa == Isa::avx512 ? avx512 : (isa == Isa::avx2 ? avx2 : baseline);
  }
};

// Nothing for a core that is not in the table.
std::optional<CoreModel> core_model(const CpuIdentity& cpu);

}  // namespace fringe
