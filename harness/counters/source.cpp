#include "harness/counters/source.hpp"

#include <algorithm>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

std::vector<CounterSource>& added_sources() {
  static std::vector<CounterSource> sources;
  return sources;
}

std::vector<std::string> source_names() {
  std::vector<std::string> names;
  for (const CounterSource& source : counter_sources()) names.push_back(source.name);
  return names;
}

}  // namespace

bool add_counter_source(CounterSource (*describe)()) noexcept {
  added_sources().push_back(describe());
  std::ranges::sort(added_sources(), {}, &CounterSource::name);
  return true;
}

const std::vector<CounterSource>& counter_sources() { return added_sources(); }

const CounterSource& counter_source(const std::string& name) {
  const auto found = std::ranges::find(counter_sources(), name, &CounterSource::name);
  if (found == counter_sources().end())
    throw InputError(unknown_name("source of counters", name, source_names()));
  return *found;
}

std::vector<std::string> chosen_sources(const std::string& choice) {
  std::vector<std::string> names;
  if (choice == "none") return names;
  for (const std::string& name : split(choice, ',')) {
    if (name != "auto" && name != "quick") {
      names.push_back(counter_source(name).name);
      continue;
    }
    // The budget's samples say most of what these would.
    const bool spares_sampling = name == "quick" && !counter_source("budget").why_unavailable();
    for (const CounterSource& source : counter_sources()) {
      if (!source.only_by_name && !(spares_sampling && source.name == "sampling"))
        names.push_back(source.name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace fringe
