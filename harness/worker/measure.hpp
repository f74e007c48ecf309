// Times and checks one trial. Google Benchmark drives the repetitions.
#pragma once

#include "harness/records/load.hpp"
#include "harness/records/record.hpp"

namespace fringe {

// What one worker is to do with a point.
struct Order {
  int repetitions = 1;
  int repetitions_if_long = 0;         // Taken instead, if the point turns out to be long.
  std::vector<std::string> sources{};  // Of counters, which get passes of their own.
  bool times_stages = true;
  double creation_s = 0;  // What making the variant took, which is part of its preparation.
  // If it is set, the trial's last two checks are made, and this gives them a new variant.
  std::function<std::unique_ptr<Variant>()> make_variant{};
  double long_start_s = 5;  // A point is long if its preparation and first pass take longer.
};

// Prepares, and repeats passes, checking the output of each against `record.tolerance`. Fills in
// the status and the measurements. Every rank calls it with a trial on its own part of the inputs,
// and rank 0 ends each pass with the whole output.
Loads measure(Trial& trial, const Order& order, Record& record);

}  // namespace fringe
