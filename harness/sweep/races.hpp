// Runs the variants of a plug-in under ThreadSanitizer, which sees a data race even where the
// result happens to be right.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace fringe {

class Registry;

struct RaceRequest {
  std::vector<std::string> sources;
  std::vector<std::string> flags;  // For the compiler.
  std::vector<std::string> variants;
  std::vector<std::string> assignments;
  std::string data;
};

struct RaceResult {
  std::string point;
  std::string status;  // That of a record, or "race".
  std::string detail;  // The sanitizer's report, or the record's reason.
};

// Compiles the sources, adds their variants to `registry`, and reports on each point as it ends.
// Throws InputError if they do not compile, or if the sanitizer is not installed.
void check_for_races(const RaceRequest& request, Registry& registry,
                     const std::function<void(const RaceResult&)>& report);

}  // namespace fringe
