// The table that a sweep prints.
#pragma once

#include <string>
#include <vector>

#include "harness/records/record.hpp"

namespace fringe {

// After how many passes `record` has spent no more time in all than `baseline`. Nothing if it never
// has. REQUIRES: both have the status "ok".
std::optional<double> passes_to_repay(const Record& record, const Record& baseline);

// Records with the same inputs, precision and thread count are ranked together, fastest first.
std::string ranking_table(const std::vector<Record>& records);

}  // namespace fringe
