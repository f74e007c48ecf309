// The rule that ranks points, and the table that a sweep prints. analysis/records.py has the same
// rule, and tests/harness/ranking.txt holds both to it.
#pragma once

#include <string>
#include <vector>

#include "harness/records/record.hpp"

namespace fringe {

// What a pass costs its caller, by which points are ranked: the median kernel time, or on a device
// the whole pass with its transfers. Infinite unless the status is "ok".
double pass_seconds(const Record& record);

// The largest error that counts as rounding in a precision.
double exact_tolerance(const std::string& precision);

// Whether the record's tolerance allows more than rounding.
bool is_approximate(const Record& record);

// The limit on a point's error.
double tolerance_of(const VariantInfo& variant, const Settings& settings);

// Why the record cannot be compared with the others of its group, in a word or two each: it is
// approximate, took more threads than it was given, or was disturbed.
std::vector<std::string> marks_of(const Record& record);

// After how many passes `record` has spent no more time in all than `baseline`. Nothing if it never
// has. REQUIRES: both have the status "ok".
std::optional<double> passes_to_repay(const Record& record, const Record& baseline);

// Records with the same inputs, precision and thread count are ranked together, fastest first, with
// the marked ones after the others.
std::string ranking_table(const std::vector<Record>& records);

}  // namespace fringe
