// Times and checks one trial. Google Benchmark drives the repetitions.
#pragma once

#include "harness/records/record.hpp"

namespace fringe {

// Prepares, warms up, and repeats, checking the output of every pass against `record.tolerance`.
// Fills in the status and the measurements. Every rank calls it with a trial on its own part of the
// inputs, and rank 0 ends each pass with the whole output.
// The named `sources` of counters then get passes of their own.
void measure(Trial& trial, int repetitions, Record& record,
             const std::vector<std::string>& sources = {});

}  // namespace fringe
