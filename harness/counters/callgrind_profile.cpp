#include "harness/counters/callgrind_profile.hpp"

#include <vector>

#include "fringe/error.hpp"
#include "harness/counters/tools.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using Field = double SimulatedCost::*;

// Null for an event that is not kept.
Field field_of(const std::string& event) {
  if (event == "Ir") return &SimulatedCost::instructions;
  if (event == "Dr") return &SimulatedCost::loads;
  if (event == "Dw") return &SimulatedCost::stores;
  if (event == "D1mr" || event == "D1mw") return &SimulatedCost::l1_misses;
  if (event == "DLmr" || event == "DLmw") return &SimulatedCost::outer_misses;
  // Whatever evicts a dirty line, that line holds data.
  if (event == "ILdmr" || event == "DLdmr" || event == "DLdmw")
    return &SimulatedCost::outer_writebacks;
  return nullptr;
}

// `words` has a position, and then the counts without their trailing zeros.
void add_costs(const std::vector<std::string>& words, const std::vector<Field>& fields,
               SimulatedCost& sum) {
  for (std::size_t n = 1; n < words.size(); ++n) {
    const std::optional<double> count = parse_number(words[n]);
    if (!count || n > fields.size())
      throw InputError("its profile has a damaged line: " + join(words, " "));
    if (fields[n - 1] != nullptr) sum.*fields[n - 1] += *count;
  }
}

}  // namespace

CallgrindProfile parse_callgrind(std::string_view text) {
  CallgrindProfile profile;
  std::vector<Field> fields;
  std::string function;
  std::string file;
  bool is_call = false;
  bool is_whole = false;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("events: ")) {
      for (const std::string& event : split(line.substr(8), ' ')) fields.push_back(field_of(event));
    } else if (line.starts_with("fn=")) {
      function = short_name(line.substr(3));
    } else if (line.starts_with("fl=") || line.starts_with("fi=") || line.starts_with("fe=")) {
      file = short_place(line.substr(3));
    } else if (line.starts_with("calls=")) {
      is_call = true;
    } else if (line.starts_with("totals:")) {
      is_whole = true;
    } else if (!line.empty() && line[0] >= '0' && line[0] <= '9') {
      // The line after "calls=" repeats the cost of the function called.
      if (!is_call) {
        const std::vector<std::string> words = split(line, ' ');
        add_costs(words, fields, profile.total);
        add_costs(words, fields, profile.functions[function]);
        if (words[0] != "0") add_costs(words, fields, profile.lines[file + ":" + words[0]]);
      }
      is_call = false;
    }
  }
  if (!is_whole || profile.total.instructions == 0)
    throw InputError("its profile is empty or cut short");
  return profile;
}

}  // namespace fringe
