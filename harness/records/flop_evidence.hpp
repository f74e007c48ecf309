// Holds a variant's own count of flops against what was measured.
#pragma once

#include "harness/machine/ceilings.hpp"
#include "harness/records/record.hpp"

namespace fringe {

// If the ceiling, the counted flops or the counted instructions rule the claim out, the record gets
// a warning and the counter `most_flops_by_evidence`.
void check_executed_flops(Record& record, const Ceilings& ceilings);

}  // namespace fringe
